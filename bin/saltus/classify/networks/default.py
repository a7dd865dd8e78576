"""Saltus's own classifier: a small network over homology and structure."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from saltus.classify.batch import Batch, chunks
from saltus.classify.blocks import proteins
from saltus.classify.examples import Example, deal
from saltus.classify.memory import NO_MEMORY, Memory, Study, kmer_evidence
from saltus.classify.networks.base import Inputs, Network, Sampler
from saltus.classify.structure import describe
from saltus.classify.taxonomy import UNKNOWN, Taxonomy, Tree
from saltus.dna import BASES
from saltus.parallel import ordered_map
from saltus.progress import Progress
from saltus.simulate.sequences import diverge, log_uniform, random_bases
from saltus.table import Array, expand

EVIDENCE = 11  # features for each node
STRUCTURE = describe(Batch([b"A"])).shape[1]
FOLDS = 4
SATELLITE = "NonTE/Satellite"


class DefaultNetwork(Network):
    sizes: ClassVar = {
        "small": {
            "hidden": 384,
            "dna_words": 4_800_000,
            "protein_words": 2_300_000,
            "epochs": 16,
            "batch": 256,
            "inference_batch": 2000,
            "learning_rate": 3e-3,
        }
    }
    class_weight_power = 0.15

    def __init__(self, tree: Tree, config: dict[str, Any]) -> None:
        super().__init__(tree, config)
        hidden = config["hidden"]
        self.memory = self._inherited = NO_MEMORY  # inherited from the model being fine-tuned
        self.structure = nn.Sequential(nn.Dropout(0.25), nn.Linear(STRUCTURE, hidden))
        self.evidence_by_node = nn.Parameter(torch.randn(len(tree), EVIDENCE, hidden) * 0.02)
        self.layers = nn.Sequential(
            nn.GELU(), nn.Dropout(0.4), nn.Linear(hidden, hidden // 2), nn.GELU(), nn.Dropout(0.1)
        )
        self.head_by_node = nn.Linear(hidden // 2, len(tree))
        # The same few weights judge every node's own evidence, so rare classes profit from common ones.
        self.judge = nn.Sequential(nn.Linear(3 * EVIDENCE, 32), nn.GELU(), nn.Linear(32, 1))

    @staticmethod
    def adapt(examples: list[Example], taxonomy: Taxonomy, rng: np.random.Generator) -> list[Example]:
        """Add random DNA, so that the network can tell that it has seen nothing like a sequence, and tandem repeats."""
        noise = [
            Example(
                random_bases(rng, int(log_uniform(rng, 30, 15_000)), rng.uniform(0.25, 0.65)), UNKNOWN, f"random {n}"
            )
            for n in range(max(len(examples) // 15, 60))
        ]
        if any(example.path == SATELLITE for example in examples):
            noise += [Example(_tandem_repeat(rng), SATELLITE, f"tandem {n}") for n in range(len(noise) // 4)]
        return examples + noise

    def encode(self, sequences: Sequence[bytes]) -> Inputs:
        return tuple(map(torch.from_numpy, self._encode(sequences, [self.memory])))

    def _encode(self, sequences: Sequence[bytes], memories: list[Memory]) -> list[Array]:
        """The structure, then the evidence of each memory. The costly blocks are the first memory's for all."""

        def encode_chunk(rows: slice) -> tuple[list[bytes], list[Array]]:
            batch = Batch(sequences[rows])
            return proteins(batch), [describe(batch), *kmer_evidence(batch, memories, len(self.tree))]

        texts, parts = zip(*ordered_map(encode_chunk, chunks(sequences), torch.get_num_threads()), strict=True)
        blocks = np.concatenate(
            [memories[0].blocks.evidence(part, len(self.tree), self.temperature.device) for part in texts]
        )
        structure, *found = (np.concatenate(column) for column in zip(*parts, strict=True))
        return [structure, *(np.log1p(np.concatenate([counts, blocks], axis=2)) / 2 for counts in found)]

    def forward(self, inputs: Inputs, targets: Tensor | None = None) -> Tensor:
        structure, evidence = (part.float() for part in inputs)
        hidden = self.structure(structure) + evidence.flatten(1) @ self.evidence_by_node.flatten(0, 1)
        lineage = torch.as_tensor(self.tree.lineage, dtype=evidence.dtype, device=evidence.device)
        # A soft maximum over each node's descendants, set against the best of all nodes.
        below = torch.einsum("bnf,nm->bmf", evidence**4, lineage) ** 0.25
        best = evidence.amax(dim=1, keepdim=True)
        return (
            self.head_by_node(self.layers(hidden)) + self.judge(torch.cat([below, below - best, evidence], 2))[..., 0]
        )

    def memorize(self, examples: list[Example], groups: Array) -> None:
        self.memory = Study(examples, groups, self.tree, self.config).memory().joined(self._inherited)

    def sampler(self, examples: list[Example], groups: Array, rng: np.random.Generator) -> Sampler:
        """Each example is looked up in a memory that lacks it, or the network would trust its memory blindly.

        It is seen as new to its species and as of a new species, and each both whole and as decayed fragments.
        """
        study = Study(examples, groups, self.tree, self.config)
        self.memory = study.memory().joined(self._inherited)
        foldings = [deal(groups, FOLDS, rng), rng.integers(FOLDS, size=len(examples))]
        memories = [
            [study.memory(folds != fold).joined(self._inherited) for fold in range(FOLDS)] for folds in foldings
        ]
        progress = Progress("Encoding the training sequences", "sequences", len(examples))
        # Long elements leave more fragments in a de novo library than short ones do.
        views = 2 + np.searchsorted([2500, 5000], [len(example.sequence) for example in examples]) * [
            e.path.startswith("Class") for e in examples
        ]
        firsts = np.cumsum(views) - views
        structure = np.zeros((views.sum(), STRUCTURE), np.float16)
        evidence = np.zeros((2, views.sum(), len(self.tree), EVIDENCE), np.float16)
        for one, other in np.ndindex(FOLDS, FOLDS):
            rows = np.flatnonzero((foldings[0] == one) & (foldings[1] == other))
            if len(rows):
                owner, slots = expand(firsts[rows], (firsts + views)[rows])
                sequences = [
                    _decayed(examples[row].sequence, rng) if slot > firsts[row] else examples[row].sequence
                    for row, slot in zip(rows[owner], slots, strict=True)
                ]
                structure[slots], *found = self._encode(sequences, [memories[0][one], memories[1][other]])
                evidence[:, slots] = found
                progress.advance(len(rows))

        def sample(rows: Array, rng: np.random.Generator) -> Inputs:
            slots = firsts[rows] + (rng.random(len(rows)) < np.where(views[rows] > 2, 0.7, 0.25)) * rng.integers(
                1, views[rows]
            )
            return torch.from_numpy(structure[slots]), torch.from_numpy(
                evidence[(rng.random(len(rows)) < 0.35).astype(int), slots]
            )

        return sample

    def tables(self) -> dict[str, Array]:
        return self.memory.pack()

    def load_tables(self, arrays: dict[str, Array], nodes: Array) -> None:
        self.memory = self._inherited = Memory.unpack(arrays, nodes)


def _tandem_repeat(rng: np.random.Generator) -> bytes:
    unit = random_bases(rng, int(log_uniform(rng, 2, 500)), rng.uniform(0.25, 0.6))
    length = max(int(log_uniform(rng, 80, 8000)), 3 * len(unit))
    return diverge(rng, (unit * (length // len(unit) + 1))[:length], log_uniform(rng, 0.005, 0.15))


def _decayed(sequence: bytes, rng: np.random.Generator) -> bytes:
    """De novo libraries are full of fragments, and of old families."""
    repeat_at = sequence.rfind(sequence[30:50]) - 30
    if repeat_at > len(sequence) / 2 and len(sequence) - repeat_at > 100 and rng.random() < 0.4:
        return diverge(rng, sequence[repeat_at:], 0.02)  # a solo LTR
    length = min(int(log_uniform(rng, 120, 3000)), len(sequence))
    start = int(np.clip(rng.integers(-length // 4, len(sequence) - 3 * length // 4 + 1), 0, len(sequence) - length))
    bases = np.frombuffer(sequence, np.uint8)[start : start + length].copy()
    sites = rng.integers(length, size=int(length * rng.choice([0, 0.03, 0.12])))
    bases[sites] = BASES[rng.integers(4, size=len(sites))]
    # Some consensus sequences run on into their flanks.
    flanks = [random_bases(rng, int(log_uniform(rng, 20, 1500))) * (rng.random() < 0.08) for _ in range(2)]
    return bases.tobytes().join(flanks)
