"""3' transductions: unique sequence that an element took along from beyond the tail of its source copy."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from saltus.dna import reverse_complement
from saltus.evidence.genome import Genome
from saltus.free.remap import PIECE_BASES, Region, align
from saltus.library.annotate import match_genome
from saltus.library.matcher import Matcher
from saltus.table import Groups
from saltus.variant import Interval

UPSTREAM = 10_000
SHORTEST, LONGEST = 40, 3000
TAIL = re.compile(rb"A{5,}(?:[CGT]A{3,})*")
SHORTEST_TAIL = 10


class TailedInsertion(NamedTuple):
    five_prime: bytes  # its start, in the element's direction
    edge: int  # the place on the axis where its 3' end maps
    forward: bool  # the source runs along the axis there

    @property
    def window(self) -> int:
        """Where the stretch of the axis starts that lies upstream of the edge."""
        return self.edge - UPSTREAM * self.forward


def find_transductions(
    sites: dict[int, TailedInsertion], genome: Genome, workdir: Path, threads: int
) -> dict[int, Interval | None]:
    """The transduced stretch of each insertion that has one, by its key in `sites`."""
    starts = np.array([site.window for site in sites.values()], np.int64)
    carried: dict[int, tuple[bytes, int]] = {}  # without its tail, and its length with that
    for (key, site), upstream in zip(sites.items(), genome.fetch(starts, starts + UPSTREAM), strict=True):
        upstream = upstream if site.forward else reverse_complement(upstream)
        body = upstream.rstrip(b"A")
        tails = [tail for tail in TAIL.finditer(body, UPSTREAM - LONGEST) if len(tail[0]) >= SHORTEST_TAIL]
        if tails and len(body) - tails[-1].end() >= SHORTEST and len(site.five_prime) >= 40:
            element = Region(0, tails[-1].start(), False, body[: tails[-1].start()])
            if align([site.five_prime[:PIECE_BASES]], [element], 35)[0].total:
                carried[key] = body[tails[-1].end() :], len(upstream) - tails[-1].end()
    if not carried:
        return {}
    # The element must be a repeat, and what it carried must not be: an A-rich stretch inside an element is no tail.
    entries = [
        entry
        for key, (bases, _) in carried.items()
        for entry in ((f"carried{key}", bases), (f"element{key}", sites[key].five_prime))
    ]
    matcher = Matcher(entries, workdir)
    hits = match_genome(genome.path, matcher, "Checking transductions", threads, 4, genome.axis.names, close=True)
    places = genome.axis.place(hits.contig, hits.start)
    into_source = places - np.repeat([sites[key].window for key in carried], 2)[hits.family]
    elsewhere = Groups(hits.family, len(entries)).sum((into_source < 0) | (into_source >= UPSTREAM)).reshape(-1, 2)
    stretches = {}
    for (key, (_, length)), (carried_copies, element_copies) in zip(carried.items(), elsewhere.tolist(), strict=True):
        if element_copies and not carried_copies:
            edge = sites[key].edge
            stretch = (edge - length, edge, 1) if sites[key].forward else (edge, edge + length, -1)
            stretches[key] = genome.axis.interval(*stretch)
    return stretches
