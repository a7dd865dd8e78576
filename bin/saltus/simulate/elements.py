"""TE families, and the copies that they make."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from saltus.dna import reverse_complement
from saltus.simulate.sequences import diverge, log_uniform, random_bases

ORDERS = {"LTR": "LTR", "TIR": "DNA", "LINE": "LINE", "SINE": "SINE", "MITE": "DNA"}  # by shape


def invent_library(rng: Generator, size: int) -> list[tuple[str, bytes]]:
    """Families with LTRs, with inverted repeats and with poly-A tails, some of them relatives."""
    library: list[tuple[str, bytes]] = []
    for number in range(size):
        shape = list(ORDERS)[number % 5]
        length = rng.integers(200, 450) if shape in ("SINE", "MITE") else rng.integers(1500, 7000)
        sequence = random_bases(rng, int(length), rng.uniform(0.35, 0.55))
        if number >= 10 and rng.random() < 0.4:
            sequence = diverge(rng, library[number - 5][1], rng.uniform(0.04, 0.2))
        elif shape == "LTR":
            sequence += sequence[: rng.integers(200, 500)]
        elif shape in ("TIR", "MITE"):
            sequence += reverse_complement(sequence[: rng.integers(12, 60)])
        else:
            sequence += b"A" * 20
        library.append((f"{shape}-{number // 5 + 1}", sequence))
    return library


@dataclass(frozen=True)
class NewCopy:
    family: str
    strand: str
    sequence: bytes
    tsd: int  # negative where target bases are lost instead of duplicated


class Transposer:
    """Draws new copies of a library's active families."""

    def __init__(self, rng: Generator, library: list[tuple[str, bytes]], active: int) -> None:
        self.rng = rng
        usable = [entry for entry in library if len(entry[1]) >= 120]
        chosen = [usable[index] for index in rng.permutation(len(usable))[:active]]
        # What transposes is seldom the consensus itself, but a lineage that has drifted from it.
        self.masters = [
            (name, diverge(rng, sequence.replace(b"N", b"T"), rng.choice([0, 0, 0.005, 0.02])))
            for name, sequence in chosen
        ]
        weights = rng.gamma(0.8, size=len(chosen)) + 0.05
        self.weights = weights / weights.sum()
        self.tailed = [sequence.endswith(b"A" * 6) or rng.random() < 0.1 for _, sequence in chosen]

    def copy(self, divergence: float) -> NewCopy:
        rng = self.rng
        index = int(rng.choice(len(self.masters), p=self.weights))
        family, sequence = self.masters[index]
        sequence = diverge(rng, self._fragment(sequence.rstrip(b"A") or sequence, self.tailed[index]), divergence)
        if self.tailed[index]:
            if rng.random() < 0.06:  # 3' transduction
                sequence += b"A" * 12 + random_bases(rng, int(log_uniform(rng, 30, 600)))
            sequence += diverge(rng, b"A" * int(log_uniform(rng, 6, 90)), divergence)
        if rng.random() < 0.15:  # untemplated bases at the junction, or an end that the library lacks
            sequence = random_bases(rng, int(log_uniform(rng, 1, 25 if rng.random() < 0.7 else 1500))) + sequence
        strand = str(rng.choice(["+", "-"]))
        tsd = int(rng.choice([rng.integers(2, 11), rng.integers(0, 26), -rng.integers(0, 45)], p=[0.45, 0.43, 0.12]))
        return NewCopy(family, strand, sequence if strand == "+" else reverse_complement(sequence), tsd)

    def _fragment(self, sequence: bytes, tailed: bool) -> bytes:
        rng = self.rng
        if len(sequence) < 350 or rng.random() < 0.5:
            return sequence
        kept = int(log_uniform(rng, 100, len(sequence)))
        cut = int(kept * rng.uniform(0.2, 0.8))
        start = int(rng.integers(len(sequence) - kept + 1))
        shapes = [
            sequence[-kept:],
            sequence[:cut] + sequence[cut - kept :],  # internal deletion
            sequence[start : start + kept],
            reverse_complement(sequence[-kept:][:cut]) + sequence[-kept:][cut:],  # twin priming
        ]
        return shapes[rng.choice(4, p=np.array([0.75, 0.05, 0.05, 0.15] if tailed else [0.4, 0.35, 0.25, 0]))]
