"""The inserted sequence, grown inward from each junction by the consensus of the pieces that overlap it."""

from typing import NamedTuple

from saltus.dna import consensus, reverse_complement

SEED = 18
MOST_MISMATCHES = 0.08
FLANK = 40
ROUNDS = 12


class Assembly(NamedTuple):
    """Either the `whole` sequence between the flanks, or its two ends."""

    whole: bytes | None
    left: bytes = b""
    right: bytes = b""


def assemble(
    flanks: tuple[bytes, bytes],
    clips: tuple[list[tuple[int, bytes]], list[tuple[int, bytes]]],
    mates: tuple[list[bytes], list[bytes]],
) -> Assembly:
    """Each argument has the left side, then the right, all on the forward strand.

    A clip comes with how far inside the insertion it starts.
    """
    turned_clips = [(offset, reverse_complement(clip)) for offset, clip in clips[1]]
    left = _grow(flanks[0] + consensus(clips[0]), mates[0])
    right = reverse_complement(flanks[1]) + consensus(turned_clips)
    right = reverse_complement(_grow(right, [reverse_complement(mate) for mate in mates[1]]))
    at = overlap(left, right)
    if at is not None and at + len(right) >= len(flanks[0]) + len(flanks[1]):
        # Each contig is surest near its own junction.
        middle = (max(at, 0) + min(len(left), at + len(right))) // 2
        joined = left[:middle] + right[middle - at :]
        return Assembly(joined[len(flanks[0]) : len(joined) - len(flanks[1])])
    return Assembly(None, left[len(flanks[0]) :], right[: len(right) - len(flanks[1])])


def _grow(contig: bytes, mates: list[bytes]) -> bytes:
    waiting = list(mates)
    placed = [(0, contig)]
    searched = 0  # no waiting mate has a seed that ends before this
    for _ in range(ROUNDS):
        seeds = {contig[at : at + SEED]: at for at in range(max(searched - SEED, 0), len(contig) - SEED + 1)}
        found = [(_place(contig, seeds, mate), mate) for mate in waiting]
        waiting = [mate for at, mate in found if at is None]
        placed += [(at, mate) for at, mate in found if at is not None]
        searched = len(contig)
        contig = contig[:FLANK] + consensus(placed)[FLANK:]
        if len(contig) <= searched:
            break
    return contig


def overlap(left: bytes, right: bytes) -> int | None:
    """Where `right` starts on `left`, if they agree wherever they then overlap."""
    seeds = {left[at : at + SEED]: at for at in range(len(left) - SEED + 1)}
    return _place(left, seeds, right)


def _place(contig: bytes, seeds: dict[bytes, int], piece: bytes) -> int | None:
    tried = set()
    for start in range(0, len(piece) - SEED + 1, 4):
        seed = piece[start : start + SEED]
        # A seed from a tail or a microsatellite fits at many offsets.
        if seed in seeds and (at := seeds[seed] - start) not in tried and not _periodic(seed):
            tried.add(at)
            first, stop = max(at, 0), min(len(contig), at + len(piece))
            if _mismatches(contig[first:stop], piece[first - at : stop - at]) <= MOST_MISMATCHES * (stop - first):
                return at
    return None


def _periodic(seed: bytes) -> bool:
    return any(seed[unit:] == seed[:-unit] for unit in (4, 5, 6))


def _mismatches(one: bytes, other: bytes) -> int:
    return len(one) - (int.from_bytes(one) ^ int.from_bytes(other)).to_bytes(len(one)).count(0)
