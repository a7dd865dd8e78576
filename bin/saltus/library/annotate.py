"""Finding the reference's own TE copies from the library, for users who have no annotation."""

from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import pysam

from saltus.formats.annotation import Copy
from saltus.formats.library import Entry
from saltus.library.chains import Consensuses, chain_hits
from saltus.library.kmers import KmerSieve
from saltus.library.matcher import GenomeMatches, Matcher
from saltus.library.nesting import join_pieces
from saltus.library.pieces import find_pieces
from saltus.parallel import ordered_map
from saltus.progress import Progress
from saltus.table import run_starts

TILE = 500
STEP = 440  # tiles overlap by more than the shortest match, so no end of a copy is lost at a seam
BLOCK = 1000 * STEP
LONGER_SEEDS = 1  # than for reads. One base less finds 4% more of yeast's old LTRs, in a quarter more time


def annotate(reference: Path, matcher: Matcher, threads: int) -> list[Copy]:
    """The copies of the matcher's entries as they stand, without looking for entries that are parts."""
    names = [matcher.families[family] for family in matcher.family_of_entry]
    return copies_of_hits(
        reference, scan_genome(reference, matcher, threads), list(map(Entry, names, matcher.entries, strict=True))
    )


def scan_genome(reference: Path, matcher: Matcher, threads: int) -> GenomeMatches:
    with pysam.FastaFile(str(reference)) as genome:
        contigs = list(genome.references)
    return match_genome(reference, matcher, "Finding TE copies in the reference", threads, LONGER_SEEDS, contigs)


def copies_of_hits(reference: Path, hits: GenomeMatches, library: list[Entry]) -> list[Copy]:
    """One copy for each element, from the hits of `scan_genome`, which are in the order of the contigs."""
    consensuses = Consensuses(library)
    seams = [*np.flatnonzero(run_starts(hits.contig)).tolist(), len(hits)]
    copies = []
    with pysam.FastaFile(str(reference)) as genome:
        contigs = genome.references
        for first, stop in pairwise(seams):
            contig = contigs[hits.contig[first]]
            chains = chain_hits(hits[first:stop], consensuses)
            copies += join_pieces(contig, find_pieces(chains, genome.fetch(contig).encode()))
    return copies


def match_genome(
    reference: Path,
    matcher: Matcher,
    step: str,
    threads: int,
    longer_seeds: int,
    contigs: list[str],
    close: bool = False,
) -> GenomeMatches:
    """The matcher's hits all along `contigs`.

    If only `close` copies are sought, only the tiles that share a long k-mer with an entry are aligned.
    """
    sieve = KmerSieve(matcher.entries) if close else None

    def match_tiles(tiles: list[tuple[int, int, str]]) -> GenomeMatches:
        if sieve:
            shared = np.unique(sieve.places("".join([tile[2].ljust(TILE) for tile in tiles]).encode()) // TILE)
            tiles = [tiles[number] for number in shared.tolist()]
        hits = matcher.match([sequence for _, _, sequence in tiles], longer_seeds=longer_seeds)
        contig, origin = np.array([tile[:2] for tile in tiles], np.int64).reshape(-1, 2)[hits.query].T
        return GenomeMatches(
            **hits.columns, contig=contig, start=origin + hits.query_start, end=origin + hits.query_end
        )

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
        return GenomeMatches.concat(
            ordered_map(match_tiles, iter(lambda: list(islice(stream, BLOCK // STEP)), []), threads)
        )
