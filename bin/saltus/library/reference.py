"""The genome, library and annotation, in the one form that later steps read."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pysam

from saltus.files import scratch
from saltus.formats.annotation import Copy, write_annotation
from saltus.formats.library import Entry, read_tes, write_library
from saltus.library.matcher import Matcher
from saltus.library.prepare import elements_and_copies


@dataclass(frozen=True)
class Reference:
    """The two are apart so that a change of library leaves alone all that needs only the genome."""

    genome: Path  # from `formats.fasta.prepare_reference`
    folder: Path  # which `annotate` fills

    @cached_property
    def _fasta(self) -> pysam.FastaFile:
        return pysam.FastaFile(str(self.genome))

    @cached_property
    def contigs(self) -> dict[str, int]:
        return dict(zip(self._fasta.references, self._fasta.lengths, strict=True))

    @cached_property
    def library(self) -> list[Entry]:
        return read_tes(path) if (path := self.folder / "library.fa").stat().st_size else []

    @cached_property
    def matcher(self) -> Matcher | None:
        with scratch(self.folder.parent) as work:
            return Matcher([entry[:2] for entry in self.library], work) if self.library else None

    @cached_property
    def copies(self) -> list[Copy]:
        with (self.folder / "tes.bed").open(encoding="utf-8") as lines:
            rows = (line[:-1].split("\t") for line in lines)
            return [Copy(row[0], int(row[1]), int(row[2]), row[3], row[5]) for row in rows]

    @cached_property
    def classes(self) -> dict[str, str]:
        """The labels that the annotation has for its families, which the library may lack."""
        return json.loads(path.read_text()) if (path := self.folder / "classes.json").exists() else {}

    def fetch(self, contig: str, start: int, end: int) -> bytes:
        return self._fasta.fetch(contig, start, end).upper().encode()

    def annotate(self, library: list[Entry], annotation: Path | None, threads: int) -> None:
        """Entries that are parts of an element are joined."""
        with scratch(self.folder.parent) as work:
            elements, copies, classes = elements_and_copies(self.genome, library, annotation, threads, work)
        write_library(self.folder / "library.fa", elements)
        write_annotation(self.folder / "tes.bed", copies)
        (self.folder / "classes.json").write_text(json.dumps(classes, indent=1, sort_keys=True) + "\n")
