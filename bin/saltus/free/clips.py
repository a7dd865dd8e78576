"""Step 1, second phase: each stack of clips becomes one consensus, which is realigned to the whole genome."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from saltus.dna import consensus
from saltus.evidence.genome import Genome
from saltus.evidence.tables import LEFT, Links
from saltus.library.annotate import match_genome
from saltus.library.matcher import SHORTEST_MATCH, Matcher
from saltus.settings import FreeSettings
from saltus.table import Array, Groups, run_starts

MOST_PILED = 30
LONGER_SEEDS = 6  # a consensus has no sequencing errors, and the genome is long


def stack_clips(links: Links, usable: Array, settings: FreeSettings) -> list[Array]:
    """The usable clips that share a side and nearly a junction, for each stack that is deep enough."""
    rows = np.flatnonzero(usable & links.is_clip)
    rows = rows[np.lexsort((links.junction[rows], links.side[rows]))]
    opens = run_starts(links.side[rows])
    opens[1:] |= np.diff(links.junction[rows]) > settings.clip_window
    firsts = np.flatnonzero(opens)
    stops = np.append(firsts[1:], len(rows))
    deep = np.flatnonzero((stops - firsts)[: len(firsts)] >= settings.min_clip_reads)
    return [rows[first:stop] for first, stop in zip(firsts[deep], stops[deep], strict=True)]


def clip_consensus(side: int, junctions: list[int], clips: list[bytes]) -> bytes:
    """On the forward strand, from the stack's most common junction outward."""
    junction = max(sorted(set(junctions)), key=junctions.count)
    if side == LEFT:
        return consensus([(at - junction, clip) for at, clip in zip(junctions, clips, strict=True)])
    return consensus([(junction - at, clip[::-1]) for at, clip in zip(junctions, clips, strict=True)])[::-1]


def realign_clips(links: Links, stacks: list[Array], genome: Genome, workdir: Path, threads: int) -> Links:
    """The links, with where each stack of unplaced clips realigns.

    The consensuses are indexed and the genome is streamed past them, so that no index of the genome is needed.
    """
    stacks = [stack[:MOST_PILED] for stack in stacks if (links.target[stack] < 0).all()]
    built = [
        clip_consensus(links.side[rows[0]], links.junction[rows].tolist(), links.sequence[rows].tolist())
        for rows in stacks
    ]
    entries = [(str(number), sequence) for number, sequence in enumerate(built) if len(sequence) >= SHORTEST_MATCH]
    target, span, reverse = links.target.copy(), links.target_span.copy(), links.target_reverse.copy()
    links = replace(links, realigned=target, realigned_span=span, realigned_reverse=reverse)
    if not entries:
        return links
    matcher = Matcher(entries, workdir)
    hits = match_genome(
        genome.path, matcher, "Realigning clipped sequence", threads, LONGER_SEEDS, genome.axis.names, close=True
    )
    best = Groups(np.array(matcher.families, int)[hits.family], len(stacks)).best(hits.score)
    rows = np.concatenate(stacks)
    hit = np.repeat(best, [len(stack) for stack in stacks])
    rows, hit = rows[hit >= 0], hit[hit >= 0]
    target[rows] = genome.axis.place(hits.contig[hit], hits.start[hit])
    span[rows], reverse[rows] = (hits.end - hits.start)[hit], hits.reverse[hit]
    return links
