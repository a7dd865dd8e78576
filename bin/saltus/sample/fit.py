"""Whether the reference has its TEs, and whether the library has the sample's."""

import numpy as np

from saltus.errors import InputError
from saltus.evidence.gaps import Gaps
from saltus.evidence.genome import Genome
from saltus.library.matcher import SHORTEST_MATCH
from saltus.library.reference import Reference
from saltus.table import Array, Table

LEAST_MASKED = 5  # a few gaps of any assembly lie in TEs
LEAST_CLIPS = 2  # that run into a gap
MANY_GAPS, MANY_GAPS_PER_BASE = 3, 5e-6  # GRCh38 has a gap in every few million bases
PIECES_MATCHED = 3000
# The TEs of the leanest genomes are a hundredth of them, and make more than that of their links.
LEAST_COPY_SHARE, LEAST_MATCHING_SHARE = 0.002, 0.01
UNMASKED = "Align the reads to the unmasked or soft-masked reference, and give that."


def check_fit(links: Table, entered: Array, gaps: Gaps, genome: Genome, reference: Reference | None) -> list[str]:
    """Refuses a hard-masked reference, and gives remarks. `entered` is each link's gap, or -1."""
    at_gaps = np.flatnonzero((entered >= 0) & links.is_clip)
    gaps_seen = int(np.sum(np.bincount(entered[at_gaps]) >= LEAST_CLIPS))
    remarks = []
    if gaps_seen >= max(MANY_GAPS, MANY_GAPS_PER_BASE * genome.axis.lengths.sum()):
        remarks.append(
            f"Reads run into {gaps_seen:,} runs of N in the reference. Nothing is called at their edges, and no TE "
            f"under them can be found missing. If they are masked repeats, use the unmasked reference."
        )
    if not reference:
        return remarks
    families = list(dict.fromkeys(copy.family for copy in reference.copies))
    copies = genome.axis.place_copies(reference.copies, families)
    is_masked = gaps.holding((copies.start + copies.end) // 2)
    copies = copies[~is_masked]
    # Gaps of an assembly lie in TEs too, but then the reference has more copies than gaps.
    if gaps_seen >= max(LEAST_MASKED, len(copies)):
        masked = max(len(np.unique(entered[_matching(links, at_gaps, reference)[1]])), is_masked.sum())
        if masked >= max(LEAST_MASKED, min(len(copies), PIECES_MATCHED / 10)):
            raise InputError(
                f"{genome.name} is hard-masked: it has N in place of its TEs, and reads run into {gaps_seen:,} such "
                f"runs. No TE could be found missing from the sample. {UNMASKED}"
            )
    if reference.library:
        known = {entry.name for entry in reference.library}
        copies = copies[np.array([family in known for family in families], bool)[copies.family]]
        sequenced = genome.axis.lengths.sum() - (gaps.end - gaps.start).sum()
        if (copies.end - copies.start).sum() < LEAST_COPY_SHARE * sequenced:
            tried, matching = _matching(links, np.arange(len(links)), reference)
            if len(matching) <= LEAST_MATCHING_SHARE * len(tried):
                remarks.append(
                    f"The library matches {'nearly nothing' if len(matching) or len(copies) else 'nothing'} in this "
                    f"sample: {len(matching):,} of {len(tried):,} clipped or discordant reads tried, and "
                    f"{len(copies):,} copies in the reference. Check that it is a library of this species."
                )
    return remarks


def _matching(links: Table, rows: Array, reference: Reference) -> tuple[Array, Array]:
    """An even sample of the links in `rows`, and those of it whose pieces match the library."""
    rows = rows[links.piece_end[rows] - links.piece_start[rows] >= SHORTEST_MATCH]
    rows = rows[:: 1 + len(rows) // PIECES_MATCHED]
    if not (len(rows) and reference.matcher):
        return rows, rows[:0]
    return rows, rows[np.unique(reference.matcher.match([piece.decode() for piece in links.sequence[rows]]).query)]
