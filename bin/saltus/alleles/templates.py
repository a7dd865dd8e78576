"""What an insertion may be a copy of: a family's consensus, or a stretch of the reference."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import edlib
import numpy as np

from saltus.alleles.assemble import SEED
from saltus.alleles.pieces import Piece
from saltus.dna import kmer_codes, reverse_complement
from saltus.evidence.genome import Genome
from saltus.evidence.tables import LEFT
from saltus.formats.annotation import Copy
from saltus.formats.library import Entry
from saltus.library.termini import find_ltrs
from saltus.table import Array
from saltus.variant import Interval

KMER = 12
LONGEST_ELEMENT = 20_000  # how far from a mate's place in the reference its element's other end is sought
BEHIND = 2_500  # and how far the other way, for the mate that was put in the wrong LTR
PLACES_PER_SIDE = 5
SAME_PLACE = 2_000
SOLO_SLACK = 0.04  # a reference copy within this share of the LTR's length is taken for a solo LTR
# Before any reference copy is counted, a new LTR insertion is taken to be solo one time in ten.
PRIOR_SOLOS, PRIOR_WHOLES = 0.3, 2.7


class LtrCounts(NamedTuple):
    """Insertions, of any family, that the reads show to be one or the other."""

    solos: int = 0
    wholes: int = 0


NO_LTRS = LtrCounts()


@dataclass(frozen=True)
class Template:
    sequence: bytes
    family: str = ""  # of a consensus
    place: Interval | None = None  # of a stretch of the reference
    is_labelled_ltr: bool = False
    copy_lengths: tuple[int, ...] = ()  # of the family's copies in the reference
    seen: LtrCounts = NO_LTRS

    @cached_property
    def kmers(self) -> Array:
        return kmer_codes(self.sequence, KMER)

    @cached_property
    def body(self) -> tuple[int, int]:
        """The bounds of the consensus without its poly-A tail, whichever strand it is written on."""
        return len(self.sequence) - len(self.sequence.lstrip(b"TN")), len(self.sequence.rstrip(b"AN"))

    @cached_property
    def ltr_length(self) -> int:
        ltrs = find_ltrs(self.sequence) if self.family else None
        return ltrs[0] if ltrs else 0

    @cached_property
    def solo_log_odds(self) -> float:
        """Of a solo LTR against a whole element where the reads cannot tell: as among the copies that are known."""
        lengths = np.array(self.copy_lengths) / max(self.ltr_length, 1)
        solos = (np.abs(lengths - 1) <= SOLO_SLACK).sum() + self.seen.solos
        wholes = (lengths > 1 + SOLO_SLACK).sum() + self.seen.wholes
        return float(np.log((solos + PRIOR_SOLOS) / (wholes + PRIOR_WHOLES)))

    @cached_property
    def seeds(self) -> dict[int, frozenset[bytes]]:
        """All of each strand's stretches of SEED bases."""
        strands = {strand: self.on_strand(strand) for strand in (1, -1)}
        return {
            strand: frozenset(bases[at : at + SEED] for at in range(len(bases) - SEED + 1))
            for strand, bases in strands.items()
        }

    def on_strand(self, strand: int) -> bytes:
        return self.sequence if strand >= 0 else reverse_complement(self.sequence)


def fits_any(sequence: bytes, templates: list[Template], edits: int) -> bool:
    """Whether it lies on either strand of a template, with at most so many edits."""
    strands = (template.on_strand(strand) for template in templates for strand in (1, -1))
    return any(edlib.align(sequence, bases, "HW", k=edits)["editDistance"] >= 0 for bases in strands)


def library_templates(library: list[Entry], copies: list[Copy], seen: LtrCounts = NO_LTRS) -> dict[str, list[Template]]:
    """By family, which may have several entries."""
    lengths, templates = defaultdict(list), defaultdict(list)
    for copy in copies:
        lengths[copy.family].append(copy.end - copy.start)
    for entry in library:
        is_ltr = entry.label.upper().startswith("LTR")
        templates[entry.name].append(
            Template(entry.sequence, entry.name, None, is_ltr, tuple(lengths[entry.name]), seen)
        )
    return dict(templates)


def source_templates(pieces: list[Piece], suspected: list[Interval], genome: Genome, seen: LtrCounts) -> list[Template]:
    """The stretches of the reference onward from where the aligner put most pieces, and around `suspected` sources."""
    votes = Counter(
        (piece.side, piece.target_contig, piece.target // SAME_PLACE, piece.target_reverse)
        for piece in pieces
        if piece.target_contig
    )
    stretches = [(source.contig, source.start - BEHIND, source.end + BEHIND) for source in suspected]
    taken: Counter[int] = Counter()
    for (side, contig, cell, reverse), _ in votes.most_common():
        taken[side] += 1
        if taken[side] <= PLACES_PER_SIDE:
            before, after = (BEHIND, LONGEST_ELEMENT) if reverse != (side == LEFT) else (LONGEST_ELEMENT, BEHIND)
            stretches.append((contig, cell * SAME_PLACE - before, (cell + 1) * SAME_PLACE + after))
    merged: list[Interval] = []
    for contig, start, end in sorted(stretches):
        start, end = max(start, 0), min(end, genome.axis.contigs[contig])
        if merged and merged[-1].contig == contig and start <= merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(end, merged[-1].end))
        else:
            merged.append(Interval(contig, start, end, 1))
    return [Template(genome.bases(*place[:3]), place=place, seen=seen) for place in merged]
