"""TEclass2's ten augmentations."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from saltus.dna import BASES, COMPLEMENT, reverse_complement


def _overwrite(sequence: bytes, rng: Generator, letters: bytes) -> bytes:
    bases = np.frombuffer(sequence, np.uint8).copy()
    sites = rng.integers(len(bases), size=1 + int(len(bases) * rng.uniform(0, 0.05)))
    bases[sites] = rng.choice(np.frombuffer(letters, np.uint8), len(sites))
    return bases.tobytes()


def _stretch(sequence: bytes, rng: Generator) -> tuple[int, int]:
    start = int(rng.integers(len(sequence)))
    return start, start + int(rng.integers(1, len(sequence) // 10 + 2))


def snp(sequence: bytes, rng: Generator) -> bytes:
    return _overwrite(sequence, rng, b"ACGT")


def masking(sequence: bytes, rng: Generator) -> bytes:
    return _overwrite(sequence, rng, b"N")


def insertion(sequence: bytes, rng: Generator) -> bytes:
    start, end = _stretch(sequence, rng)
    return sequence[:start] + rng.choice(BASES, end - start).tobytes() + sequence[start:]


def deletion(sequence: bytes, rng: Generator) -> bytes:
    start, end = _stretch(sequence, rng)
    return sequence[:start] + sequence[end:]


def repeat(sequence: bytes, rng: Generator) -> bytes:
    start, end = _stretch(sequence, rng)
    return sequence[:end] + sequence[start:]


# With the chance that each is applied. Reversing or complementing alone gives DNA that no genome has, so rarely.
AUGMENTATIONS: dict[str, tuple[Callable[[bytes, Generator], bytes], float]] = {
    "snp": (snp, 0.3),
    "masking": (masking, 0.1),
    "insertion": (insertion, 0.1),
    "deletion": (deletion, 0.2),
    "repeat": (repeat, 0.1),
    "remove_tail": (lambda sequence, _: sequence.rstrip(b"A") or sequence, 0.2),
    "add_tail": (lambda sequence, rng: sequence + b"A" * int(rng.integers(5, 30)), 0.05),
    "reverse": (lambda sequence, _: sequence[::-1], 0.01),
    "complement": (lambda sequence, _: sequence.translate(COMPLEMENT), 0.01),
    "reverse_complement": (lambda sequence, _: reverse_complement(sequence), 0.5),
}


def augment(sequence: bytes, rng: Generator) -> bytes:
    for (change, chance), draw in zip(AUGMENTATIONS.values(), rng.random(len(AUGMENTATIONS)), strict=True):
        if draw < chance:
            sequence = change(sequence, rng)
    return sequence
