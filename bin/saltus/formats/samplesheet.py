"""The pipeline's samplesheet."""

import re
from pathlib import Path
from typing import TypedDict

from saltus.errors import InputError
from saltus.formats.text import read_records

COLUMNS = ("sample", "fastq_1", "fastq_2", "bam", "truth")


class Sample(TypedDict):
    """Paths are as typed: they may be URLs, which only Nextflow can resolve."""

    id: str
    fastq: list[str]  # both mates of each lane in turn
    bam: list[str]
    truth: str


def check_sample_name(name: str) -> str:
    if not re.fullmatch(r"[^\x00-\x1f/\\]{1,200}", name) or name.startswith("."):
        raise InputError(f"The sample name {name!r} cannot name a file. Use one with no slash, tab or leading dot.")
    return name


def read_samplesheet(path: Path) -> list[Sample]:
    """Rows with one name are lanes of one sample. All problems are reported at once."""
    samples: dict[str, Sample] = {}
    first_seen: dict[str, int] = {}
    problems = []
    for number, row in read_records(path, ("sample",)):
        name, first, second, bam, truth = (row.get(column, "") for column in COLUMNS)
        sample = samples.setdefault(name.lower(), Sample(id=name, fastq=[], bam=[], truth=truth))
        found = []
        try:
            check_sample_name(name)
        except InputError as error:
            found.append(str(error))
        if name != sample["id"]:
            found.append(f"{name} and {sample['id']} differ only in case. Spell them alike, or rename one.")
        if (bool(first), bool(second), bool(bam)) not in ((True, True, False), (False, False, True)):
            found.append("Give either both fastq_1 and fastq_2, or bam.")
        if truth and sample["truth"] not in ("", truth):
            found.append(f"{name} has two truth files. Give one.")
        for file in filter(None, (first, second, bam)):
            if file in first_seen:
                found.append(f"{file} is already on line {first_seen[file]}. List each file once.")
            first_seen.setdefault(file, number)
        problems += [f"{path}, line {number}: {problem}" for problem in found]
        sample["fastq"] += [first, second] if first else []
        sample["bam"] += [bam] if bam else []
        sample["truth"] = sample["truth"] or truth
    if problems or not samples:
        raise InputError("\n".join(problems) or f"{path} lists no sample. Add a row under the header.")
    return list(samples.values())
