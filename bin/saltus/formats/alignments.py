"""Every form of alignment, as htslib turns it into one sorted stream of BAM."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from itertools import islice
from pathlib import Path
from typing import Any

import pysam

from saltus.errors import InputError, reading
from saltus.formats.samtools import samtools

DAMAGED = "It is truncated or damaged, or it is not BAM or CRAM. Copy or create it again."


@contextmanager
def open_alignments(path: Path, reference: Path) -> Iterator[pysam.AlignmentFile]:
    os.environ["REF_PATH"] = os.devnull  # or htslib would look for missing CRAM contigs on the network
    pysam.set_verbosity(0)
    with reading(path, DAMAGED), pysam.AlignmentFile(str(path), reference_filename=str(reference)) as file:
        yield file


@contextmanager
def sorted_bam_stream(paths: list[Path], reference: Path, workdir: Path) -> Iterator[BufferedReader]:
    if len(paths) > 1:
        command = samtools("merge", "-o", "-", "-u", "--reference", reference, *_as_lanes(paths, reference, workdir))
    else:
        with open_alignments(paths[0], reference) as file:
            is_bam, is_sorted = file.is_bam, _is_sorted(file)
        if is_bam and is_sorted:
            with paths[0].open("rb") as stream:
                yield stream
            return
        step = ["view"] if is_sorted else ["sort", "-T", workdir / "sorting"]
        command = samtools(*step, "-u", "--reference", reference, paths[0].absolute())
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as decoder:
        assert isinstance(decoder.stdout, BufferedReader)
        yield decoder.stdout
        complaint = decoder.communicate()[1].decode().strip()
    if decoder.returncode:
        names = " with ".join(map(str, paths))
        raise InputError(f"{names} cannot be decoded ({complaint}). Check that it is whole and has this reference.")


def _is_sorted(file: pysam.AlignmentFile) -> bool:
    header: Any = file.header
    return header.get("HD", {}).get("SO") == "coordinate"


def _as_lanes(paths: list[Path], reference: Path, workdir: Path) -> list[object]:
    """Sorted files for `samtools merge`. Unless all have read groups, -r makes each file one, named as the file is."""
    lanes, grouped = [workdir / f"lane{number}" for number in range(1, len(paths) + 1)], True
    for path, lane in zip(paths, lanes, strict=True):
        with open_alignments(path, reference) as file:
            grouped &= all(read.has_tag("RG") for read in islice(file, 1))
            if _is_sorted(file):
                lane.symlink_to(path.absolute())
            else:
                options = ["-l1", "-O", "bam", "--reference", reference, "-o", lane]
                subprocess.run(samtools("sort", *options, path.absolute()), check=True)
    return [*([] if grouped else ["-r"]), "-s", 1, *lanes]
