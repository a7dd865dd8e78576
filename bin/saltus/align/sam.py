"""SAM records for a read or a pair, from its minibwa hits."""

from minibwa import Hit

COMPLEMENT = str.maketrans("ACGTacgt", "TGCAtgca")
PHRED_OFFSET = 33
MIN_SCORED_QUALITY = 15  # MD_MIN_QUALITY in samtools
_SCORES = bytes(code - PHRED_OFFSET if code - PHRED_OFFSET >= MIN_SCORED_QUALITY else 0 for code in range(256))


def fragment_records(name: str, reads: list[tuple[str, str, list[Hit]]], read_group: str) -> str:
    """`reads` holds the bases, qualities and hits of a single read, or of two mates."""
    parts = [_alignments(bases, hits) for bases, _, hits in reads]
    lines = []
    for which, (bases, qualities, _) in enumerate(reads):
        alignments, mates = parts[which], parts[1 - which] if len(reads) == 2 else []
        mate = mates[0][0] if mates else None
        flag = (0x41, 0x81)[which] if len(reads) == 2 else 0
        tags = f"\tRG:Z:{read_group}\n"
        if flag:
            tags = f"\tms:i:{_mate_score(reads[1 - which][1])}{tags}"
        if mate:
            flag |= 0x20 if mate.reverse else 0
            tags = f"\tMC:Z:{mates[0][1]}{tags}"
        elif flag:
            flag |= 0x8
        if not alignments:
            place = f"{mate.contig}\t{mate.ref_start + 1}" if mate else "*\t0"
            lines.append(f"{name}\t{flag | 0x4}\t{place}\t0\t*\t{place}\t0\t{bases or '*'}\t{qualities or '*'}{tags}")
        for rank, (hit, cigar) in enumerate(alignments):
            other = mate or alignments[0][0]
            mate_place = f"{other.contig}\t{other.ref_start + 1}" if flag else "*\t0"
            length = 0
            if mate and mate.contig == hit.contig:
                length = (mate.ref_end if mate.reverse else mate.ref_start) - (
                    hit.ref_end if hit.reverse else hit.ref_start
                )
            bits = flag | (0x800 if rank else 0x2 if hit.proper_pair else 0)
            text = f"{bases}\t{qualities}"
            if hit.reverse:
                bits |= 0x10
                text = f"{bases.translate(COMPLEMENT)[::-1]}\t{qualities[::-1]}"
            lines.append(
                f"{name}\t{bits}\t{hit.contig}\t{hit.ref_start + 1}\t{hit.mapq}\t{cigar}\t{mate_place}\t"
                f"{length}\t{text}\tNM:i:{hit.blen - hit.mlen}"
                f"{_other_parts(alignments, rank) if len(alignments) > 1 else ''}{tags}"
            )
    return "".join(lines)


def _mate_score(qualities: str) -> int:
    """The `ms` tag of `samtools fixmate -m`.

    `samtools markdup` adds it to the same sum for the read itself. Any other value ranks duplicate pairs
    differently at their two ends, so that one mate is flagged and the other is not.
    """
    return sum(qualities.encode().translate(_SCORES))


def _alignments(bases: str, hits: list[Hit]) -> list[tuple[Hit, str]]:
    """The primary alignment, then the supplementary ones, each with its soft-clipped CIGAR."""
    alignments: list[tuple[Hit, str]] = []
    for hit in hits:
        if hit.is_secondary:
            continue
        left, right = hit.query_start, len(bases) - hit.query_end
        cigar = hit.cigar_string
        if left or right:
            if hit.reverse:
                left, right = right, left
            cigar = f"{f'{left}S' if left else ''}{cigar}{f'{right}S' if right else ''}"
        alignments.insert(len(alignments) if hit.is_supplementary else 0, (hit, cigar))
    return alignments


def _other_parts(alignments: list[tuple[Hit, str]], rank: int) -> str:
    others = alignments[:rank] + alignments[rank + 1 :]
    return "\tSA:Z:" + "".join(
        f"{hit.contig},{hit.ref_start + 1},{hit.strand},{cigar},{hit.mapq},{hit.blen - hit.mlen};"
        for hit, cigar in others
    )
