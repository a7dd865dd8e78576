"""Whether the reference has its TEs, and whether the library has the sample's."""

import numpy as np

from saltus.errors import InputError
from saltus.evidence.axis import PlacedCopies
from saltus.evidence.genome import Genome
from saltus.evidence.remarks import remark_on_reads
from saltus.evidence.store import Evidence
from saltus.library.matcher import SHORTEST_MATCH
from saltus.library.reference import Reference
from saltus.progress import log
from saltus.table import Array

LEAST_MASKED = 5  # a few gaps of any assembly lie in TEs
LEAST_CLIPS = 2  # that run into a gap
MANY_GAPS, MANY_GAPS_PER_BASE = 3, 5e-6  # GRCh38 has a gap in every few million bases
PIECES_MATCHED, PLAINLY_MASKED = 3000, 300  # a tenth of the pieces tried lead into gaps that hide TEs
LINK_GROUPS = 30  # from which those pieces are taken
# The TEs of the leanest genomes are a hundredth of them, and make more than that of their links.
LEAST_COPY_SHARE, LEAST_MATCHING_SHARE = 0.002, 0.01
UNMASKED = "Align the reads to the unmasked or soft-masked reference, and give that."


def check_sample(evidence: Evidence, reference: Reference) -> list[str]:
    """Refuses a hard-masked reference. Logs and gives what only makes the sample's calls weaker."""
    gaps, clips = evidence.gaps()
    families = list(dict.fromkeys(copy.family for copy in reference.copies))
    copies = evidence.axis.place_copies(reference.copies, families)
    is_masked = gaps.holding((copies.start + copies.end) // 2)
    copies = copies[~is_masked]
    gaps_seen, genome_length = int(np.sum(np.bincount(clips.gap) >= LEAST_CLIPS)), evidence.axis.lengths.sum()

    # Gaps of an assembly lie in TEs too, but then the reference has more copies than gaps.
    if gaps_seen >= max(LEAST_MASKED, len(copies)):
        gaps_with_tes = np.unique(clips.gap[_matching(clips.sequence, reference)[1]])
        if max(len(gaps_with_tes), is_masked.sum()) >= max(LEAST_MASKED, min(len(copies), PLAINLY_MASKED)):
            raise InputError(
                f"{Genome(reference.genome, evidence.axis).name} is hard-masked: it has N in place of its TEs, and "
                f"reads run into {gaps_seen:,} such runs. No TE could be found missing from the sample. {UNMASKED}"
            )
    remarks = remark_on_reads(evidence.summary)
    if gaps_seen >= max(MANY_GAPS, MANY_GAPS_PER_BASE * genome_length):
        remarks.append(
            f"Reads run into {gaps_seen:,} runs of N in the reference. Nothing is called at their edges, and no TE "
            f"under them can be found missing. If they are masked repeats, use the unmasked reference."
        )
    if reference.library:
        known = {entry.name for entry in reference.library}
        copies = copies[np.array([family in known for family in families], bool)[copies.family]]
        remarks += _remark_on_library(evidence, reference, copies, genome_length - (gaps.end - gaps.start).sum())
    for remark in remarks:
        log.warning("Warning: %s: %s", evidence.summary.sample, remark)
    return remarks


def _remark_on_library(evidence: Evidence, reference: Reference, copies: PlacedCopies, sequenced: int) -> list[str]:
    if (copies.end - copies.start).sum() >= LEAST_COPY_SHARE * sequenced:
        return []
    tried, matching = _matching(evidence.some_links(LINK_GROUPS).sequence, reference)
    if len(matching) > LEAST_MATCHING_SHARE * len(tried):
        return []
    return [
        f"The library matches {'nearly nothing' if len(matching) or len(copies) else 'nothing'} in this sample: "
        f"{len(matching):,} of {len(tried):,} clipped or discordant reads tried, and {len(copies):,} copies in the "
        "reference. Check that it is a library of this species."
    ]


def _matching(pieces: Array, reference: Reference) -> tuple[Array, Array]:
    """The rows of an even sample of the pieces, and of those in it that match the library."""
    rows = np.flatnonzero([len(piece) >= SHORTEST_MATCH for piece in pieces])
    rows = rows[:: 1 + len(rows) // PIECES_MATCHED]
    if not (len(rows) and reference.matcher):
        return rows, rows[:0]
    return rows, rows[np.unique(reference.matcher.match([piece.decode() for piece in pieces[rows]]).query)]
