"""Every form of alignment, as htslib turns it into one sorted stream of BAM."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from io import BufferedReader
from itertools import islice
from pathlib import Path
from typing import Any

import pysam

from saltus.errors import InputError, reading
from saltus.formats.samtools import samtools
from saltus.parallel import raise_if_killed

DAMAGED = "It is truncated or damaged, or it is not BAM or CRAM. Copy or create it again."
SECONDS_TO_END = 1


@contextmanager
def open_alignments(path: Path, reference: Path) -> Iterator[pysam.AlignmentFile]:
    os.environ["REF_PATH"] = os.devnull  # or htslib would look for missing CRAM contigs on the network
    pysam.set_verbosity(0)
    with reading(path, DAMAGED), pysam.AlignmentFile(str(path), reference_filename=str(reference)) as file:
        yield file


class SortedAlignments:
    """A sample's lanes, which can be streamed more than once. Unsorted ones are sorted into `workdir` first."""

    def __init__(self, paths: list[Path], reference: Path, workdir: Path, threads: int) -> None:
        self._names, self._complaints = " with ".join(map(str, paths)), workdir / "complaints"
        self._lanes = [workdir / f"lane{number}" for number in range(1, len(paths) + 1)]
        all_bam = grouped = True
        for path, lane in zip(paths, self._lanes, strict=True):
            with open_alignments(path, reference) as file:
                grouped &= all(read.has_tag("RG") for read in islice(file, 1))
                is_bam, in_order = file.is_bam, is_sorted(file)
            if in_order:
                lane.symlink_to(path.absolute())
                all_bam &= is_bam
            else:
                options = ["-l1", "-O", "bam", "-@", threads - 1, "--reference", reference, "-o", lane]
                with self._running(samtools("sort", *options, path.absolute())):
                    pass
        self._command: list[str] = []
        if len(paths) > 1:
            # Unless all have read groups, -r makes each file one, named as the file is.
            options = ["-o", "-", "-u", "--reference", reference, *([] if grouped else ["-r"]), "-s", 1]
            self._command = samtools("merge", *options, *self._lanes)
        elif not all_bam:
            self._command = samtools("view", "-u", "--reference", reference, *self._lanes)

    def stream(self) -> AbstractContextManager[BufferedReader]:
        return self._running(self._command) if self._command else self._lanes[0].open("rb")

    @contextmanager
    def _running(self, command: list[str]) -> Iterator[BufferedReader]:
        with (
            self._complaints.open("wb") as complaints,
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=complaints) as process,
        ):
            assert isinstance(process.stdout, BufferedReader)
            try:
                yield process.stdout
                process.wait()
            except InputError:
                # A stream that breaks off may be the fault of its writer, which is then just ending.
                with suppress(subprocess.TimeoutExpired):
                    self._check(process.wait(SECONDS_TO_END))
                raise
            finally:
                process.kill()
        self._check(process.returncode)

    def _check(self, status: int) -> None:
        raise_if_killed("samtools", status)
        if status:
            complaint = self._complaints.read_text(errors="replace").strip()
            raise InputError(
                f"{self._names} cannot be decoded ({complaint}). Check that it is whole and has this reference."
            )


def is_sorted(file: pysam.AlignmentFile) -> bool:
    header: Any = file.header
    return header.get("HD", {}).get("SO") == "coordinate"
