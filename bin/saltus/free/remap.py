"""Step 3, one-end remapping: the one place in the genome that explains most of a cluster's pieces.

Pieces and regions are all turned so that they run toward the junction. The end of an alignment, which costs
Smith-Waterman no traceback, then marks where the inserted sequence begins in its source.
"""

from typing import NamedTuple

import numpy as np
import pyopal
from scoring_matrices import ScoringMatrix

from saltus.dna import reverse_complement
from saltus.settings import FreeSettings

ALPHABET = "ACGTN"
_ALIGNER = pyopal.Aligner(ScoringMatrix.from_match_mismatch(1, -4, alphabet=ALPHABET), gap_open=6, gap_extend=1)
PIECE_BASES = 64  # scores then fit in eight bits, where the aligner takes 32 pieces at the cost of one
PIECES_AT_ONCE = 32
SHORTLIST = 3
CONTENDER = 0.6  # a region that scores less than this share of the best one is out


class Region(NamedTuple):
    """[start, end) on the axis; `sequence` is its reverse complement if `reverse`."""

    start: int
    end: int
    reverse: bool
    sequence: bytes


class Placement(NamedTuple):
    region: Region
    scores: list[int]  # of each piece; 0 for those that it does not place
    total: int
    edge: int  # the place on the axis that the alignments reach toward the junction
    inner: int  # and away from it


def toward_junction(piece: bytes, from_left: bool) -> bytes:
    return (reverse_complement(piece) if from_left else piece)[-PIECE_BASES:]


def align(pieces: list[bytes], regions: list[Region], min_score: int) -> list[Placement]:
    database = pyopal.Database([piece.decode() for piece in pieces], ALPHABET)
    placements = []
    for region in regions:
        results = _ALIGNER.align(region.sequence.decode(), database, mode="end", algorithm="sw")
        scores = [result.score if result.score >= min_score else 0 for result in results]
        ends = [(result.query_end + 1, score) for result, score in zip(results, scores, strict=True) if score] or [
            (0, 0)
        ]
        reach = max(ends)[0], min(end - score for end, score in ends)
        edge, inner = (region.end - at if region.reverse else region.start + at for at in reach)
        placements.append(Placement(region, scores, sum(scores), edge, inner))
    return placements


def remap(
    pieces: list[bytes], regions: list[Region], base: Region, settings: FreeSettings
) -> tuple[list[Placement], float]:
    """The best regions, best first, and the score of the `base` region as a share of the best one's.

    With no region to compare, the share is of a perfect score.
    """
    if len(pieces) > PIECES_AT_ONCE and len(regions) > SHORTLIST:
        # Seeded by the cluster's place, so that neither the order of clusters nor the thread matters.
        rng = np.random.default_rng([settings.seed, base.start])
        sample = [pieces[index] for index in rng.permutation(len(pieces))[: settings.remap_sample]]
        regions = [placement.region for placement in _ranked(align(sample, regions, settings.min_score))]
    at_site, *elsewhere = align(pieces, [base, *regions], settings.min_score)
    placements = _ranked(elsewhere)
    best = placements[0].total if placements else sum(map(len, pieces))
    return placements, at_site.total / best


def _ranked(placements: list[Placement]) -> list[Placement]:
    ranked = sorted(placements, key=lambda placement: -placement.total)[:SHORTLIST]
    return [placement for placement in ranked if placement.total >= max(CONTENDER * ranked[0].total, 1)]
