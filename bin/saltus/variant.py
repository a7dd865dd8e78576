"""Alleles and calls: what every step after discovery passes on. Positions are zero-based and half-open."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class Kind(StrEnum):
    """Of candidate. Each has its own feature table and its own forest."""

    insertions = "insertions"  # of a library family, by the library method
    absences = "absences"  # reference TEs that the sample lacks
    transpositions = "transpositions"  # any insertion, by the free method


class Filter(StrEnum):
    """The VCF's FILTER. `formats.vcf` has the description of each."""

    PASS = "PASS"
    LOW_QUALITY = "LowQual"
    LOW_RATIO = "LowRatio"
    BREAKEND = "Breakend"
    SHORT = "Short"
    NO_SEQUENCE = "NoSequence"
    TANDEM_REPEAT = "TandemRepeat"
    REARRANGEMENT = "Rearrangement"
    ONE_FRAGMENT = "OneFragment"
    DUPLICATE = "Duplicate"
    LONE = "Lone"
    NO_CARRIER = "NoCarrier"


class Interval(NamedTuple):
    contig: str
    start: int
    end: int
    strand: int  # 1, -1, or 0 if unknown


class Part(NamedTuple):
    """A stretch of a family's consensus in an allele."""

    start: int
    end: int
    strand: int


class Ltr(StrEnum):
    """What the allele has of an LTR element."""

    none = ""
    solo = "solo"
    whole = "whole"
    partial = "partial"
    undecided = "undecided"


class Structure(StrEnum):
    """How an allele differs from a plain, complete copy."""

    truncated = "truncated"
    internal_deletion = "internal_deletion"
    inverted = "inverted"
    composite = "composite"  # with other sequence too, such as a second element or a transduction
    spliced = "spliced"
    replaced = "replaced"  # unknown sequence stands where the missing copy was
    ltr_recombination = "ltr_recombination"  # one of reference and sample has the whole element, the other its LTR


@dataclass(frozen=True, slots=True)
class Allele:
    """An insertion at the target site [start, end), or the absence of that stretch of the reference.

    A target site is duplicated if `tsd` is set, and otherwise lost.
    """

    contig: str
    start: int
    end: int
    is_absence: bool = False
    tsd: int = 0  # end - start, or 0
    homology: int = 0  # bases by which an absence can slide to the right
    left_exact: bool = False  # clipped reads show the junction with the left flank
    right_exact: bool = False
    uncertainty: int = 0  # of the junctions that are not exact, in bases
    base: str = "N"  # of the reference, before `start`
    tsd_sequence: str = ""

    length: int = 0  # the likeliest number of bases missing, or inserted with the duplication
    shortest: int = 0  # the lengths that the reads allow; both 0 if `length` is sure
    longest: int = 0
    # These are on the forward strand, and those that begin at `start` begin with the duplication.
    sequence: str = ""  # if all of it is known
    left_sequence: str = ""
    right_sequence: str = ""

    family: str = ""
    strand: int = 0
    te_start: int = 0  # the bounds of what is present of the consensus; both 0 if unknown
    te_end: int = 0
    parts: tuple[Part, ...] = ()  # from left to right, if there are several
    structure: tuple[Structure, ...] = ()
    ltr: Ltr = Ltr.none
    source: Interval | None = None
    transduction: Interval | None = None

    @property
    def left(self) -> int:
        """Where the left flank ends."""
        return self.end if self.tsd else self.start

    @property
    def right(self) -> int:
        """Where the right flank starts."""
        return self.start if self.tsd else self.end

    @property
    def target_deletion(self) -> int:
        return 0 if self.is_absence or self.tsd else self.end - self.start

    @property
    def left_end(self) -> bytes:
        """What is known to follow the left flank."""
        return (self.sequence or self.left_sequence)[self.tsd :].encode()

    @property
    def right_end(self) -> bytes:
        """What is known to precede the right flank."""
        return (self.sequence[self.tsd :] or self.right_sequence).encode()


@dataclass(frozen=True, slots=True)
class Call:
    """An allele, and how far it is believed."""

    allele: Allele
    id: str = ""
    quality: float = float("nan")  # Phred-scaled probability that there is no event
    filter: Filter = Filter.PASS
    methods: str = ""  # library, free, or both with a comma
    superfamily: str = ""
    # The forest's probabilities that the calling sample has the allele, and that a carrier is homozygous.
    forest_carrier: float = 0.0
    forest_homozygous: float = 0.5
    sure_strand: bool = False
    sample: str = ""  # whose call it is; in a cohort, the best one's
