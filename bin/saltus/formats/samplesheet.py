"""The samplesheet."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TypedDict

from saltus.errors import InputError, Problems
from saltus.formats.paths import Locator
from saltus.formats.ploidy import parse_ploidy
lazy from saltus.formats.sheets import read_sheet

OF_THE_SAMPLE = ("truth", "assembly", "ploidy")
OTHER_NAMES = {"fastq1": "fastq_1", "fastq2": "fastq_2", "fastq": "fastq_1", "cram": "bam"}


class Sample(TypedDict):
    """Paths are as typed: they may be globs, or URLs that only Nextflow can resolve."""

    id: str
    fastq: list[list[str]]  # each lane's two files, or its one of single or interleaved reads
    bam: list[str]
    truth: str
    assembly: str
    ploidy: str


class SampleFiles[File](TypedDict):
    """A sample once its paths are located."""

    id: str | None
    fastq: list[list[File]]  # by lane
    bam: list[File]
    truth: list[File]  # none or one
    assembly: list[File]
    ploidy: str


def check_sample_name(name: str) -> str:
    if not re.fullmatch(r"[^\x00-\x1f/\\]{1,200}", name) or name.startswith("."):
        raise InputError(f"The sample name {name!r} cannot name a file. Use one with no slash, tab or leading dot.")
    return name


def read_samplesheet(path: Path) -> list[Sample]:
    """Rows with one name are lanes of one sample. All problems are reported at once."""
    samples: dict[str, Sample] = {}
    first_seen: dict[str, int] = {}
    with Problems() as problems:
        for number, cells in read_sheet(path, ("sample",)).rows():
            row = {OTHER_NAMES.get(column, column): text for column, text in cells.items() if text}
            name, first, second, bam = (row.get(column, "") for column in ("sample", "fastq_1", "fastq_2", "bam"))
            sample = samples.setdefault(
                name.lower(), Sample(id=name, fastq=[], bam=[], truth="", assembly="", ploidy="")
            )
            where, found = f"{path}, line {number}: ", []
            with problems.noted(where):
                check_sample_name(name)
            with problems.noted(where):
                parse_ploidy(row.get("ploidy", ""))
            if name != sample["id"]:
                found.append(f"{name} and {sample['id']} differ only in case. Spell them alike, or rename one.")
            if bool(first) == bool(bam) or (second and not first):
                found.append("Give either fastq_1, with fastq_2 if the mates are in two files, or bam.")
            for column in OF_THE_SAMPLE:
                sample[column] = known = sample[column] or row.get(column, "")  # type: ignore[literal-required]
                if row.get(column, known) != known:
                    found.append(f"{name} has two values of {column}. Give one.")
            if row.get("truth") and sample["assembly"] or row.get("assembly") and sample["truth"]:  # noqa: RUF021
                found.append(f"{name} has both a truth and an assembly. Give one.")
            if first and first == second:
                found.append(f"{first} is both fastq_1 and fastq_2. Give its R2 as fastq_2, or leave that empty.")
            for file in dict.fromkeys(filter(None, (first, second, bam))):
                if file in first_seen:
                    found.append(f"{file} is already on line {first_seen[file]}. List each file once.")
                first_seen.setdefault(file, number)
            problems.found += [where + problem for problem in found]
            sample["fastq"] += [[file for file in (first, second) if file]] if first else []
            sample["bam"] += [bam] if bam else []
    if not samples:
        raise InputError(f"{path} lists no sample. Add a row under the header.")
    return list(samples.values())


def locate_samples[File](
    samples: list[Sample], locator: Locator, as_file: Callable[[str], File], problems: Problems
) -> list[SampleFiles[File]]:
    """What cannot be found is left out, and noted in `problems`."""

    def locate(*names: str) -> list[File]:
        files: list[File] = []
        for name in filter(None, names):
            with problems.noted():
                files += map(as_file, locator.locate(name))
        return files

    def lanes_of(names: list[str]) -> list[list[File]]:
        mates = [locate(name) for name in names]
        if all(mates) and len(mates[0]) != len(mates[-1]):
            problems.found.append(
                f"{locator.sheet}: {' and '.join(names)} match different numbers of files. Check them."
            )
        return [list(lane) for lane in zip(*mates, strict=False)]

    return [
        SampleFiles(
            id=sample["id"],
            fastq=[lane for names in sample["fastq"] for lane in lanes_of(names)],
            bam=locate(*sample["bam"]),
            truth=locate(sample["truth"]),
            assembly=locate(sample["assembly"]),
            ploidy=sample["ploidy"],
        )
        for sample in samples
    ]
