"""3' transductions: unique sequence that an element took along from beyond the tail of its source copy."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from saltus.dna import reverse_complement
from saltus.evidence.genome import Genome
from saltus.free.remap import PIECE_BASES, Region, align
from saltus.library.annotate import match_genome
from saltus.library.matcher import Matcher
from saltus.table import Groups, Table

UPSTREAM = 10_000
SHORTEST, LONGEST = 40, 3000
TAIL = re.compile(rb"A{5,}(?:[CGT]A{3,})*")
SHORTEST_TAIL = 10


def find_transductions(sites: Table, genome: Genome, workdir: Path, threads: int) -> dict[int, tuple[int, int]]:
    """The transduced stretch of the axis, by row.

    `sites` are insertions that end in a tail. In the element's direction, `five_prime` is the start of each, and
    `edge` the place where its 3' end maps; `forward` says that the source runs along the axis there.
    """
    start = np.where(sites.forward, sites.edge - UPSTREAM, sites.edge)
    tentative: dict[int, tuple[Any, ...]] = {}
    for row, (site, upstream) in enumerate(zip(sites.rows(), genome.fetch(start, start + UPSTREAM), strict=True)):
        upstream = upstream if site["forward"] else reverse_complement(upstream)
        body = upstream.rstrip(b"A")
        tails = [tail for tail in TAIL.finditer(body, UPSTREAM - LONGEST) if len(tail[0]) >= SHORTEST_TAIL]
        if tails and len(body) - tails[-1].end() >= SHORTEST and len(site["five_prime"]) >= 40:
            element = Region(0, tails[-1].start(), False, body[: tails[-1].start()])
            if align([site["five_prime"][:PIECE_BASES]], [element], 35)[0].total:
                tentative[row] = body[tails[-1].end() :], len(upstream) - tails[-1].end(), site["five_prime"]
    if not tentative:
        return {}
    # The element must be a repeat, and what it carried must not be: an A-rich stretch inside an element is no tail.
    entries = [
        (f"{part}{row}", found[index])
        for row, found in tentative.items()
        for part, index in (("carried", 0), ("element", 2))
    ]
    matcher = Matcher(entries, workdir)
    hits = match_genome(genome.path, matcher, "Checking transductions", threads, 4, genome.axis.names, close=True)
    places = genome.axis.place(hits.contig, hits.start)
    into_source = places - np.repeat(start[list(tentative)], 2)[hits.family]
    elsewhere = Groups(hits.family, len(entries)).sum((into_source < 0) | (into_source >= UPSTREAM)).reshape(-1, 2)
    stretches = {}
    for (row, (_, length, _)), (carried, element) in zip(tentative.items(), elsewhere.tolist(), strict=True):
        if element and not carried:
            edge = int(sites.edge[row])
            stretches[row] = (edge - length, edge) if sites.forward[row] else (edge, edge + length)
    return stretches
