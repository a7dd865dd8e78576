"""The slices of real human runs, and which of them may be trained on. The others are kept for scoring."""

from pathlib import Path
from typing import NamedTuple

LIBRARY = "detect/human_grch37/library.fa.gz"
DEEP_FOLDERS, COHORT = ("novaseq", "hiseq", "inversions", "tumour_normal"), "low_depth_cohort"
COHORT_ALU = 97_560  # the one known insertion in any slice


class Slice(NamedTuple):
    cram: Path

    @property
    def name(self) -> str:
        return f"{self.cram.parent.name}-{self.cram.stem}"

    @property
    def reference(self) -> Path:
        return self.cram.with_name("ref.fa.gz")

    @property
    def is_shallow(self) -> bool:
        """At 3x to 8x, in short reads that `bwa aln` aligned."""
        return self.cram.parent.name == COHORT

    @property
    def for_training(self) -> bool:
        if self.is_shallow:
            return int(self.cram.stem.removeprefix("NA")) % 2 == 1
        return self.cram.parent.name in ("hiseq", "tumour_normal") or self.cram.stem in (
            "NA19401",
            "NA20359",
            "NA12890",
        )


def slices(data: Path) -> list[Slice]:
    """`data` has the folders `real` and `detect`."""
    return [Slice(cram) for name in (*DEEP_FOLDERS, COHORT) for cram in sorted((data / "real" / name).glob("*.cram"))]
