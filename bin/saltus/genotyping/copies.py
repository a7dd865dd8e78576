"""Whether the reads show a reference copy to be there."""

import numpy as np

from saltus.evidence.store import Evidence
from saltus.formats.annotation import Copy
from saltus.genotyping.fragments import pair_reads
from saltus.genotyping.sample import stretches
from saltus.table import Array
from saltus.variant import Allele

OVERHANG = 20  # on each side of a junction; an annotated end can be a little off


def present_copies(copies: list[Copy], evidence: Evidence) -> list[Copy]:
    """Those with a fragment that runs unbroken from a flank into the copy. The others are missing, or unknown.

    Reads inside a copy prove nothing, since any other copy could have given them.
    """
    summary, origins, present = evidence.summary, evidence.axis.origin_of, []
    for rows in stretches([Allele(*copy[:3]) for copy in copies], evidence):
        edges = np.array([(origins[copies[row].contig] + np.array(copies[row][1:3])) for row in rows])
        reads = evidence.reads(edges.min() - summary.longest_insert, edges.max() + summary.longest_insert)[0]
        fragments = pair_reads(reads, summary)
        unbroken = fragments[fragments.unclipped & (fragments.end - fragments.start <= summary.longest_insert)]
        crossed = _crossed(edges, unbroken.start, unbroken.end)
        present += [copies[row] for row in np.array(rows)[crossed[:, 0] | crossed[:, 1]]]
    return present


def _crossed(places: Array, start: Array, end: Array) -> Array:
    furthest = np.concatenate([[0], np.maximum.accumulate(end)])
    return furthest[np.searchsorted(start, places - OVERHANG, "right")] >= places + OVERHANG
