"""Score tables for ungapped protein alignments."""

import numpy as np
from scoring_matrices import ScoringMatrix

from saltus.classify.batch import AMINO_ACIDS, STOP
from saltus.table import Array

PSEUDOCOUNTS = 7
BACKGROUND = np.array([66, 20, 50, 60, 40, 57, 28, 56, 64, 98, 22, 46, 52, 42, 62, 80, 58, 62, 14, 31]) / 1008
_BLOSUM = ScoringMatrix.from_name("BLOSUM62")
_ODDS = 2 ** (np.array([[_BLOSUM[a, b] for b in AMINO_ACIDS[:STOP]] for a in AMINO_ACIDS[:STOP]]) / 2)
SUBSTITUTIONS = _ODDS * BACKGROUND / (_ODDS @ BACKGROUND)[:, None]


def estimate(profile: Array, rows: Array, count: int) -> tuple[Array, Array]:
    """Bits by column and residue for `count` profiles, and how many independent members each amounts to.

    `rows` are aligned residues, with STOP for a gap, and `profile` says which profile each belongs to.
    """
    width = rows.shape[1]
    cells = (profile[:, None] * width + np.arange(width)) * (STOP + 1) + rows
    counts = np.bincount(cells.ravel(), minlength=count * width * (STOP + 1))
    kinds = (counts.reshape(count, width, -1) > 0).sum(axis=2)
    # Henikoff's weights: a member counts for less the more others share its residues.
    weights = (1 / (counts[cells] * kinds[profile])).sum(axis=1).repeat(width)
    seen = np.bincount(cells.ravel(), weights, len(counts)).reshape(count, width, -1)[..., :STOP]
    seen = seen / np.maximum(seen.sum(axis=2, keepdims=True), 1e-9)
    diversity = kinds.mean(axis=1)
    trust = np.maximum(diversity - 1, 0)[:, None, None]
    frequencies = (trust * seen + PSEUDOCOUNTS * seen @ SUBSTITUTIONS) / (trust + PSEUDOCOUNTS)
    return np.log2(np.maximum(frequencies / BACKGROUND, 2**-6)).astype(np.float16), diversity
