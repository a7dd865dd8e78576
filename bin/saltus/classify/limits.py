"""What can be classified at all, and how surely."""

DEFAULT_THRESHOLD = 0.8
COHORT_THRESHOLD = 0.5  # a cohort's families are often fragments, of which the model is less sure
SHORTEST, LONGEST = 30, 100_000


def refusal(sequence: bytes) -> str:
    """Why a sequence gets no class, or nothing."""
    if len(sequence) > LONGEST:
        return f"over {LONGEST} bases: a contig holds many TEs and is not one; classify consensus sequences"
    if len(sequence) - sequence.count(b"N") < SHORTEST:
        return f"under {SHORTEST} known bases"
    return ""
