"""What the free method's calls hold: their sequence, its source, and any transduction."""

from pathlib import Path

import numpy as np

from saltus.dna import reverse_complement
from saltus.evidence.genome import Genome
from saltus.evidence.links import LEFT, RIGHT
from saltus.formats.vcf import format_interval
from saltus.free.assemble import FLANK, Assembly, assemble
from saltus.free.transduction import find_transductions
from saltus.parallel import forked_map
from saltus.progress import Progress
from saltus.table import Array, Table

SHORTEST_INSERTION = 50
AT_ONCE = 40


def describe_inserts(calls: Table, pieces: Table, genome: Genome, workdir: Path, threads: int) -> Table:
    """Add the columns of `formats.vcf.INSERT_COLUMNS`, and the inserted `length`."""
    origin = genome.axis.origins[calls.contig_number]
    left, right = (
        origin + np.where(calls.tsd > 0, calls.end, calls.start),
        origin + np.where(calls.tsd > 0, calls.start, calls.end),
    )
    flanks = list(zip(genome.fetch(left - FLANK, left), genome.fetch(right, right + FLANK), strict=True))
    first, stop = np.searchsorted(pieces.number, [calls.number, calls.number + 1])

    def assemble_some(rows: range) -> list[Assembly]:
        return [_assemble(pieces[first[row] : stop[row]], flanks[row]) for row in rows]

    progress = Progress("Assembling insertions", "insertions", len(calls))
    assemblies = []
    parts = [range(len(calls))[row : row + AT_ONCE] for row in range(0, len(calls), AT_ONCE)]
    for part in forked_map(assemble_some, parts, threads if len(parts) > 2 else 1):
        assemblies += part
        progress.advance(len(part))

    # As the VCF has it, the insertion starts at POS with its copy of the duplicated target site.
    starts = [duplicated.encode() for duplicated in calls.tsd_sequence]
    whole = [b"" if a.whole is None else start + a.whole for start, a in zip(starts, assemblies, strict=True)]
    left_end = [a.left and start + a.left for start, a in zip(starts, assemblies, strict=True)]
    right_end = [a.right for a in assemblies]
    joined = np.array([a.whole is not None for a in assemblies], bool)
    seen = np.array([len(w) + len(a) + len(b) for w, a, b in zip(whole, left_end, right_end, strict=True)], np.int32)
    by_source = np.where(calls.source_whole, calls.source_end - calls.source_start + calls.tsd, 0)
    return calls.assign(
        length=np.where(joined, seen, np.where(by_source > 0, by_source, np.maximum(seen, SHORTEST_INSERTION))),
        too_short=joined & (seen < SHORTEST_INSERTION),
        sequence=_texts([sequence.decode() for sequence in whole]),
        left_sequence=_texts([sequence.decode() for sequence in left_end]),
        right_sequence=_texts([sequence.decode() for sequence in right_end]),
        source=_intervals(genome, calls.source_start, calls.source_end, calls.source_strand),
        transduction=_transductions(calls, assemblies, genome, workdir, threads),
    )


def _assemble(pieces: Table, flanks: tuple[bytes, bytes]) -> Assembly:
    clips: tuple[list[tuple[int, bytes]], list[tuple[int, bytes]]] = ([], [])
    mates: tuple[list[bytes], list[bytes]] = ([], [])
    for piece in pieces.rows():
        if piece["is_clip"]:
            clips[piece["side"]].append((piece["offset"], piece["sequence"]))
        else:
            mates[piece["side"]].append(piece["sequence"])
    # In a short insertion, either side's mates cover all of it.
    return assemble(flanks, clips, (mates[LEFT] + mates[RIGHT],) * 2)


def _transductions(calls: Table, assemblies: list[Assembly], genome: Genome, workdir: Path, threads: int) -> Array:
    rows = np.flatnonzero((calls.tail_strand != 0) & (calls.tail_edge >= 0))
    starts = [
        (a.whole or a.left) if strand > 0 else reverse_complement(a.whole or a.right)
        for a, strand in zip(assemblies, calls.tail_strand, strict=True)
    ]
    tailed = Table(
        edge=calls.tail_edge, forward=calls.tail_forward > 0, five_prime=_texts([start[:150] for start in starts])
    )[rows]
    stretches = np.full((len(calls), 2), -1)
    for row, stretch in find_transductions(tailed, genome, workdir, threads).items():
        stretches[rows[row]] = stretch
    return _intervals(genome, stretches[:, 0], stretches[:, 1], np.where(calls.tail_forward > 0, 1, -1))


def _intervals(genome: Genome, start: Array, end: Array, strand: Array) -> Array:
    """As the VCF has them; empty where the start is -1."""
    contig, first = genome.axis.locate(np.maximum(start, 0))
    stop = np.minimum(end - genome.axis.origins[contig], genome.axis.lengths[contig])
    rows = zip(start, contig.tolist(), first.tolist(), stop.tolist(), strand.tolist(), strict=True)
    return _texts([format_interval(genome.axis.names[on], *rest) if place >= 0 else "" for place, on, *rest in rows])


def _texts(values: list) -> Array:
    return np.fromiter(values, object, len(values))
