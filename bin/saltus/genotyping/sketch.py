"""A few of a site's reads, for the report to draw."""

import numpy as np

from saltus.evidence.tables import LEFT, RIGHT
from saltus.genotyping.weigh import Weights
from saltus.variant import Allele

MOST_DRAWN = 8  # reads of each kind and side
CLIPPED, DISCORDANT, OPPOSING = 0, 2, 4  # plus the side


def sketch_reads(allele: Allele, origin: int, weights: Weights) -> bytes:
    """16-bit rows of kind, start and length. A start counts from the junction on its side."""
    links, opposing = weights.links, weights.opposing
    nearer_end = opposing.start + opposing.end > 2 * origin + allele.start + allele.end
    side = np.concatenate([links.side, np.where(nearer_end & allele.is_absence, RIGHT, LEFT)])
    kind = np.concatenate([np.where(links.is_clip, CLIPPED, DISCORDANT), np.full(len(opposing.start), OPPOSING)]) + side
    start, end = np.concatenate([links.start, opposing.start]), np.concatenate([links.end, opposing.end])
    rows = np.stack([kind, start - origin - np.where(side == LEFT, allele.left, allele.right), end - start], axis=1)
    rows = rows[np.lexsort((start, kind))]
    counts = np.bincount(kind).tolist()
    drawn = [
        sum(counts[:code]) + rank * max(count, MOST_DRAWN) // MOST_DRAWN
        for code, count in enumerate(counts)
        for rank in range(min(count, MOST_DRAWN))
    ]
    return rows[drawn].clip(-30_000, 30_000).astype("<i2").tobytes()
