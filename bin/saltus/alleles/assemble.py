"""The inserted sequence, grown inward from each junction by the pieces whose anchors lie on that side.

An end never takes the other side's pieces: those of an LTR element would lead it through its first LTR and straight
into the far flank.
"""

from typing import NamedTuple

from saltus.dna import consensus, reverse_complement

SEED = 16
FLANK = 40  # bases of reference that each end starts from
MOST_MISMATCHES = 0.08
MOST_SPREADS = 4.5  # how far a mate may lie from its expected place, in standard deviations
ROUNDS = 10
MOST_OVERHANG_MISMATCHES = 0.2
PROVING_OVERHANG = 12  # bases of the far flank that an end must run into to prove the length


class Read(NamedTuple):
    """A piece, turned to run inward from its junction."""

    offset: int  # of its first base from the junction
    spread: int  # standard deviation of `offset`
    sequence: bytes


class End(NamedTuple):
    """One end of an insertion, running inward, so the right one is a reverse complement."""

    flank: bytes
    contig: bytes  # from the junction; empty if no clip shows that
    loose: list[Read]  # the mates that do not overlap the contig


class Closure(NamedTuple):
    """The two ends overlap."""

    sequence: bytes  # between the flanks, on the forward strand
    proofs: list[bytes]  # the far flank, as far as each end runs into it; a mere overlap may be two copies of a repeat


def assemble_end(flank: bytes, reads: list[Read]) -> End:
    clips = [(len(flank) + read.offset, read.sequence) for read in reads if not read.spread]
    waiting = [read for read in reads if read.spread]
    if not clips:
        return End(flank, b"", _beyond(b"", waiting))
    placed = [(0, flank), *clips]
    contig = flank + consensus(placed)[len(flank) :]
    for _ in range(ROUNDS):
        found = [(_place_mate(contig, read, len(flank)), read) for read in waiting]
        fitting = [(at, read.sequence) for at, read in found if at is not None]
        if not fitting:
            break
        placed += fitting
        waiting = [read for at, read in found if at is None]
        contig = flank + consensus(placed)[len(flank) :]
    # A chimeric read is outvoted where others lie beside it, but would have the tip to itself.
    agreeing = [(at, piece) for at, piece in placed if _agrees(contig, at, piece)]
    if len(agreeing) < len(placed) and len(agreeing) > 1:
        contig = flank + consensus(agreeing)[len(flank) :]
    contig = contig[len(flank) :].partition(b"NNN")[0]
    return End(flank, contig, _beyond(contig, waiting))


def _beyond(contig: bytes, mates: list[Read]) -> list[Read]:
    """A mate that should overlap the contig and does not is of something else."""
    return [mate for mate in mates if mate.offset + 2 * mate.spread + SEED >= len(contig)]


def close(left: End, right: End) -> Closure | None:
    """Only if the ends agree wherever they overlap, and in just one way."""
    onward, backward = left.flank + left.contig, reverse_complement(right.flank + right.contig)
    flanks = len(left.flank) + len(right.flank)
    places = [at for at in _placements(onward, backward) if at + len(backward) >= flanks]
    if len(places) != 1:
        return None
    (at,) = places
    # Each end is surest near its own junction.
    middle = (max(at, 0) + min(len(onward), at + len(backward))) // 2
    joined = onward[:middle] + backward[middle - at :]
    inserted = joined[len(left.flank) : len(joined) - len(right.flank)]
    # What lies past the far junction is short, so the long overlap could hide that it is not the flank at all.
    overhangs = [
        (one.contig[len(inserted) :], reverse_complement(other.flank)) for one, other in ((left, right), (right, left))
    ]
    compared = [(overhang[: len(flank)], flank[: len(overhang)]) for overhang, flank in overhangs]
    if any(mismatches(*pair) > max(MOST_OVERHANG_MISMATCHES * len(pair[0]), 2) for pair in compared):
        return None
    return Closure(inserted, [overhang for overhang, _ in compared if len(overhang) >= PROVING_OVERHANG])


def _place_mate(contig: bytes, read: Read, origin: int) -> int | None:
    """In a tandem repeat, a mate goes to the copy that its fragment's size suggests."""
    expected = origin + read.offset
    leeway = MOST_SPREADS * read.spread + SEED
    if expected - leeway > len(contig):
        return None
    places = [at for at in _placements(contig, read.sequence) if abs(at - expected) <= leeway]
    return min(places, key=lambda at: abs(at - expected), default=None)


def _placements(contig: bytes, piece: bytes) -> list[int]:
    """Where `piece` can start on `contig`, judged from the first seed that gives any place."""
    tried: set[int] = set()
    for start in range(0, len(piece) - SEED + 1, SEED // 2):
        seed = piece[start : start + SEED]
        at = contig.find(seed)
        # A seed from a tail or a microsatellite fits at many offsets.
        if at < 0 or _is_periodic(seed):
            continue
        places = []
        while at >= 0:
            if at - start not in tried and _agrees(contig, at - start, piece):
                places.append(at - start)
            tried.add(at - start)
            at = contig.find(seed, at + 1)
        if places:
            return places
    return []


def _agrees(contig: bytes, at: int, piece: bytes) -> bool:
    first, stop = max(at, 0), min(len(contig), at + len(piece))
    return stop > first and mismatches(contig[first:stop], piece[first - at : stop - at]) <= MOST_MISMATCHES * (
        stop - first
    )


def _is_periodic(seed: bytes) -> bool:
    return seed[4:] == seed[:-4] or seed[5:] == seed[:-5] or seed[6:] == seed[:-6]


def mismatches(one: bytes, other: bytes) -> int:
    """Between two sequences of one length."""
    return len(one) - (int.from_bytes(one) ^ int.from_bytes(other)).to_bytes(len(one)).count(0)
