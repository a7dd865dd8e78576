"""Finding the reference's own TE copies from the library, for users who have no annotation."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pysam

from saltus.formats.annotation import Copy, read_annotation
from saltus.library.matcher import Matcher
from saltus.library.words import WordSieve
from saltus.parallel import ordered_map
from saltus.progress import Progress, log
from saltus.table import Table

TILE = 500
STEP = 440  # tiles overlap by more than the shortest match, so no end of a copy is lost at a seam
BLOCK = 1000 * STEP
LONGEST_GAP = 150  # between two pieces of one copy
SHORTEST_COPY = 50


def reference_copies(reference: Path, matcher: Matcher | None, annotation: Path | None, threads: int) -> list[Copy]:
    """From the annotation, or from the library if there is none or it is empty."""
    if annotation:
        with pysam.FastaFile(str(reference)) as genome:
            contigs = dict(zip(genome.references, genome.lengths, strict=True))
        if copies := read_annotation(annotation, contigs, matcher.families if matcher else []):
            return copies
        log.warning("%s lists no TE, so it is not used.", annotation)
    return annotate(reference, matcher, threads) if matcher else []


def annotate(reference: Path, matcher: Matcher, threads: int) -> list[Copy]:
    with pysam.FastaFile(str(reference)) as genome:
        names = list(genome.references)
    hits = match_genome(reference, matcher, "Finding TE copies in the reference", threads, 2, names)
    return [
        Copy(names[contig], start, end, matcher.families[family], "-" if reverse else "+", identity)
        for contig, start, end, family, reverse, identity in _best_cover(_chains(hits))
    ]


def match_genome(
    reference: Path,
    matcher: Matcher,
    step: str,
    threads: int,
    longer_seeds: int,
    contigs: list[str],
    close: bool = False,
) -> Table:
    """The matcher's hits all along `contigs`, each with its `contig` (by number), `start` and `end`.

    If only `close` copies are sought, only the tiles that share a long word with an entry are aligned.
    """
    sieve = WordSieve(matcher.entries) if close else None

    def match_tiles(tiles: list[tuple[int, int, str]]) -> Table:
        if sieve:
            shared = np.unique(sieve.places("".join([tile[2].ljust(TILE) for tile in tiles]).encode()) // TILE)
            tiles = [tiles[number] for number in shared.tolist()]
        hits = matcher.match([sequence for _, _, sequence in tiles], longer_seeds=longer_seeds)
        contig, origin = np.array([tile[:2] for tile in tiles], np.int64).reshape(-1, 2)[hits.query].T
        return hits.assign(contig=contig, start=origin + hits.query_start, end=origin + hits.query_end)

    with pysam.FastaFile(str(reference)) as genome:
        lengths = [genome.get_reference_length(name) for name in contigs]
        progress = Progress(step, "bases", sum(lengths))

        def tiles() -> Iterator[tuple[int, int, str]]:
            for contig, length in enumerate(lengths):
                for offset in range(0, length, BLOCK):
                    bases = genome.fetch(contigs[contig], offset, offset + BLOCK + TILE).upper()
                    yield from (
                        (contig, offset + at, bases[at : at + TILE]) for at in range(0, min(len(bases), BLOCK), STEP)
                    )
                    progress.advance(min(BLOCK, length - offset))

        stream = tiles()
        return Table.concat(ordered_map(match_tiles, iter(lambda: list(islice(stream, BLOCK // STEP)), []), threads))


Chain = tuple[int, int, int, int, bool, float]


def _chains(hits: Table) -> list[tuple[int, Chain]]:
    """Join the hits that continue one another along both genome and consensus; give each chain its score."""
    hits = hits.sort("contig", "family", "reverse", "start")
    # On the reverse strand the consensus runs backwards; negated, it rises with the genome too.
    te_from = np.where(hits.reverse, -hits.te_end, hits.te_start)
    te_to = np.where(hits.reverse, -hits.te_start, hits.te_end)
    chains: list[tuple[int, Chain]] = []
    columns = (hits.contig, hits.start, hits.end, hits.family, hits.reverse, hits.identity, hits.score, te_from, te_to)
    reached: list[int] = []  # the consensus positions at which the open chain may end; LTRs give two
    for contig, start, end, family, reverse, identity, score, first, last in zip(
        *(column.tolist() for column in columns), strict=True
    ):
        if chains:
            total, (on, chain_start, chain_end, of, strand, mean) = chains[-1]
            if (on, of, strand) == (contig, family, reverse) and start <= chain_end + LONGEST_GAP:
                added = max(end - chain_end, 0)
                if added < SHORTEST_COPY // 2:
                    reached.append(last)
                    continue
                slack = max(chain_end - start, 0) + LONGEST_GAP
                if chain_end - start >= TILE - STEP - 10 or any(first >= at - slack for at in reached):
                    mean += (identity - mean) * added / (end - chain_start)
                    total += score * added // max(end - start, added)
                    chains[-1] = (total, (contig, chain_start, end, family, reverse, mean))
                    reached = [last]
                    continue
        chains.append((score, (contig, start, end, family, reverse, identity)))
        reached = [last]
    return chains


def _best_cover(chains: list[tuple[int, Chain]]) -> list[Chain]:
    """Related families match the same copy: drop each chain that better ones mostly cover."""
    kept: list[Chain] = []
    locus: list[tuple[int, Chain]] = []
    locus_end = (-1, 0)
    for scored in sorted(chains, key=lambda scored: scored[1]):
        contig, start, end = scored[1][:3]
        if (contig, start) >= locus_end:
            kept += _cover_locus(locus)
            locus = []
        locus.append(scored)
        locus_end = max(locus_end, (contig, end))
    return kept + _cover_locus(locus)


def _cover_locus(locus: list[tuple[int, Chain]]) -> list[Chain]:
    if not locus:
        return []
    origin = locus[0][1][1]
    covered = bytearray(max(chain[2] for _, chain in locus) - origin)
    kept = []
    for _, chain in sorted(locus, key=lambda scored: -scored[0]):
        start, end = chain[1] - origin, chain[2] - origin
        if covered.count(0, start, end) >= max(SHORTEST_COPY, (end - start) / 2):
            covered[start:end] = b"\1" * (end - start)
            kept.append(chain)
    return sorted(kept)
