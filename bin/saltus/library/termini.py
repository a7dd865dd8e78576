"""The two LTRs of an element."""

import edlib

PROBE = 50
SHORTEST_LTR = 80
MOST_DIVERGENCE = 0.25


def find_ltrs(sequence: bytes) -> tuple[int, int] | None:
    """Where the 5' LTR ends and the 3' LTR starts, if the element begins and ends with one repeat."""
    half = len(sequence) // 2
    if half < SHORTEST_LTR:
        return None
    opening, closing = (
        edlib.align(probe, within, "HW", "locations", round(MOST_DIVERGENCE * PROBE))["locations"]
        for probe, within in ((sequence[:PROBE], sequence[half:]), (sequence[-PROBE:], sequence[:half]))
    )
    # Either end is enough, since the two LTRs are about as long.
    starts, ends = [half + start for start, _ in opening[:1]], [end + 1 for _, end in closing[-1:]]
    options = [*zip(ends, starts, strict=False), *((len(sequence) - start, start) for start in starts)]
    for end, start in [*options, *((end, len(sequence) - end) for end in ends)]:
        limit = round(MOST_DIVERGENCE * end)
        if end >= SHORTEST_LTR and edlib.align(sequence[:end], sequence[start:], k=limit)["editDistance"] >= 0:
            return end, start
    return None
