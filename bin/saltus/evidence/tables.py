"""The tables of a sample's evidence, from the footprints of all its reads to the links that the odd ones make."""

from dataclasses import dataclass

from saltus.table import Array, OnAxis, Table

SHORTEST_CLIP = 8  # fewer clipped bases are as likely sequencing errors
# Facts about a read that the SAM flag lacks, kept in its spare bits.
SPLIT, MATE_ELSEWHERE, HARD_LEFT, HARD_RIGHT = (1 << bit for bit in range(12, 16))
LEFT, RIGHT = 0, 1  # where an anchor lies from its junction


@dataclass(frozen=True)
class Footprints(Table):
    """What is kept of every usable alignment, in the order of `start`."""

    start: OnAxis
    span: Array  # reference bases covered; 0 if the read is unmapped
    flag: Array  # SAM's, with the spare bits above
    mapq: Array
    tlen: Array  # SAM's
    clip_left: Array  # bases, soft or hard
    clip_right: Array
    mismatches: Array  # the NM tag


@dataclass(frozen=True)
class Reads(Footprints):
    """Footprints as later steps read them."""

    read: Array  # the alignment's number in the sample, from 0
    end: OnAxis


@dataclass(frozen=True)
class Indels(Table):
    """The insertions and deletions within alignments, in the order of `read`."""

    read: Array
    start: OnAxis
    length: Array  # bases inserted, or minus the bases deleted


@dataclass(frozen=True)
class Signals(Footprints):
    """The clipped and discordant reads, and a few more long pairs, as the scan stores them."""

    read: Array
    fragment: Array  # a hash of the read's name, which mates share
    group: Array  # a hash of its read group's name
    length: Array  # bases in its record
    mate_start: OnAxis  # or -1
    misoriented: Array  # it has a mate, and does not face it on one contig
    misaligned: Array  # it fails the free method's mismatch filter


@dataclass(frozen=True)
class JudgedSignals(Signals):
    """Only the clipped and discordant reads, once the sample's insert sizes are known."""

    discordant: Array
    batch: Array  # with `row`, where `Evidence.records` has its BAM record
    row: Array


@dataclass(frozen=True)
class Anchors(Table):
    """Links without their pieces' bases, in the order of `junction`.

    A link ties an anchor, which is an alignment beside a possible event, to a piece of sequence that does not belong
    there. The piece is the anchor's clipped end or its discordant mate.
    """

    # The anchor.
    read: Array
    name: Array  # a hash of its name
    fragment: Array  # the same, but distinct between lanes that use the same names
    start: OnAxis
    end: OnAxis
    side: Array  # LEFT or RIGHT
    junction: OnAxis  # its inner end
    mapq: Array
    mismatches: Array
    misaligned: Array
    supplementary: Array
    outer_clip: Array  # bases clipped from its other end
    faces_junction: Array  # its mate lies toward the junction, or beyond
    concordant_size: Array  # bases in its fragment if that is ordinary, or 0

    # The piece.
    is_clip: Array  # or else it is the mate
    batch: Array  # with `row`, the record that has its bases; -1 if the file lacks that read
    row: Array
    piece_start: Array  # its bases in that record
    piece_end: Array
    flip: Array  # its reverse complement is what continues the reference's forward strand
    target: OnAxis  # where the aligner put it, or -1
    target_span: Array  # reference bases covered there
    target_reverse: Array  # it lies reversed there
    target_mapq: Array

    # What the link says.
    low: OnAxis  # it allows an insertion from here
    high: OnAxis  # to here, inclusive
    weight: Array  # from 0.3 to 1, by the anchor's MAPQ

    @property
    def piece_length(self) -> Array:
        return self.piece_end - self.piece_start


@dataclass(frozen=True)
class Links(Anchors):
    """With their pieces' bases. These are what every method and the genotyper work from."""

    sequence: Array  # the piece on the forward strand, as bytes; empty for a missing mate
    head: Array  # its 16 bases next to the junction, two bits each, the nearest highest
    quality: Array  # their mean Phred score
    tail: Array  # 1 if they are a poly-A tail, or 0
    # The target, or for the free method where the consensus of a stack of unplaced clips aligns.
    realigned: OnAxis
    realigned_span: Array
    realigned_reverse: Array
