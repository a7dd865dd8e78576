"""CREATE: for each parent node, a CNN over 7-mer counts and a GRU over both ends, fused by attention."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from saltus.classify.batch import COMPLEMENTS, Batch
from saltus.classify.networks.base import Inputs, Network
from saltus.classify.taxonomy import Tree

K = 7
ATTRIBUTED = 5  # k-mers, and terminal positions, for each sequence
_PAPER = {
    "channels": [64, 128, 256],
    "stride": 1,
    "ends": 300,
    "units": [128, 64],
    "dense": 128,
    "dropout": 0.5,
    "epochs": 10,
    "batch": 32,
    "inference_batch": 32,
    "learning_rate": 5e-4,
}
_SMALL = {
    "channels": [8, 8, 16],
    "stride": 4,
    "ends": 24,
    "units": [16, 8],
    "dense": 64,
    "dropout": 0.2,
    "epochs": 5,
    "batch": 128,
    "inference_batch": 256,
    "learning_rate": 3e-3,
}


class NodeClassifier(nn.Module):
    def __init__(self, nodes: int, config: dict[str, Any], branches: tuple[str, ...]) -> None:
        super().__init__()
        self.branches, dense = branches, config["dense"]

        def condense() -> list[nn.Module]:
            return [nn.Flatten(), nn.Dropout(config["dropout"]), nn.LazyLinear(dense), nn.ReLU()]

        if "cnn" in branches:
            layers: list[nn.Module] = []
            for before, after in zip([1, *config["channels"]], config["channels"], strict=False):
                # The small size strides over the four k-mers that differ in their last base.
                stride = 1 if layers else config["stride"]
                layers += [nn.Conv1d(before, after, max(3, stride), stride), nn.ReLU(), nn.MaxPool1d(2)]
            self.cnn = nn.Sequential(*layers, *condense())
        if "rnn" in branches:
            sizes = zip([4, *config["units"]], config["units"], strict=False)
            self.grus = nn.ModuleList(nn.GRU(before, after, batch_first=True) for before, after in sizes)
            self.rnn = nn.Sequential(*condense())
        self.attention = nn.Sequential(nn.Linear(dense, dense), nn.Tanh(), nn.Linear(dense, 1, bias=False))
        self.head_by_node = nn.Linear(dense, nodes)
        self(torch.zeros(1, 4**K), torch.zeros(1, 2 * config["ends"], 4))  # sizes the lazy layers

    def forward(self, kmers: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
        """Logits, and the weight of each branch."""
        features = [self.cnn(kmers[:, None])] if "cnn" in self.branches else []
        if "rnn" in self.branches:
            for gru in self.grus:
                ends = gru(ends)[0]
            features.append(self.rnn(ends))
        stacked = torch.stack(features, 1)
        weights = self.attention(stacked).softmax(1)
        return self.head_by_node((weights * stacked).sum(1)), weights[..., 0]


class Create(Network):
    sizes: ClassVar = {"paper": _PAPER, "small": _SMALL}
    branches: ClassVar[tuple[str, ...]] = ("cnn", "rnn")

    def __init__(self, tree: Tree, config: dict[str, Any]) -> None:
        super().__init__(tree, config)
        # Keyed by the parent's path in hexadecimal, since a key cannot hold every character.
        self.keys = {
            parent: "p" + ["", *tree.paths][parent + 1].encode().hex() for parent in sorted(set(tree.parent.tolist()))
        }
        choosing = [key for parent, key in self.keys.items() if (tree.parent == parent).sum() > 1]
        self.classifiers = nn.ModuleDict({key: NodeClassifier(len(tree), config, self.branches) for key in choosing})

    def encode(self, sequences: Sequence[bytes]) -> Inputs:
        batch = Batch(sequences)
        counts = batch.count_kmers(K, canonical=False)
        kmers = np.sqrt(counts * (4**K / 16) / np.maximum(counts.sum(axis=1, keepdims=True), 1))
        last = COMPLEMENTS[batch.reverse.first_bases(self.config["ends"])][:, ::-1]
        ends = np.hstack([batch.first_bases(self.config["ends"]), last])[..., None] == np.arange(4)
        return torch.from_numpy(kmers), torch.from_numpy(ends.astype(np.float32))

    def forward(self, inputs: Inputs, targets: Tensor | None = None) -> Tensor:
        return self._descend(inputs, targets)[0]

    def _descend(self, inputs: Inputs, targets: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        """Logits, and for each sequence the branch weights and the margin of the last classifier that it met.

        A classifier sees only the sequences that reach it. Below the nodes not taken, children share equally.
        """
        kmers, ends = inputs
        logits = kmers.new_zeros(len(kmers), len(self.tree))
        fusion, margin = kmers.new_zeros(len(kmers), len(self.branches)), kmers.new_zeros(len(kmers))
        lineage = torch.as_tensor(self.tree.lineage, device=kmers.device)
        at = torch.full((len(kmers),), -1, device=kmers.device)
        for parent, key in self.keys.items():
            rows = (at == parent).nonzero()[:, 0]
            children = torch.as_tensor(np.flatnonzero(self.tree.parent == parent), device=kmers.device)
            if len(rows) and key in self.classifiers:
                scores, fusion[rows] = self.classifiers[key](kmers[rows], ends[rows])
                logits[rows[:, None], children] = scores = scores[:, children]
                margin[rows] = scores.amax(1) - scores.mean(1)
            if targets is None:
                at[rows] = children[logits[rows][:, children].argmax(1)]
            else:
                taken = lineage[targets[rows]][:, children]
                at[rows] = torch.where(taken.any(1), children[taken.int().argmax(1)], -2)
        return logits, fusion, margin

    def explain(self, sequences: Sequence[bytes], attributions: bool) -> dict[str, list[str]]:
        """Attributions are gradient times input, for the last decision."""
        kmers, ends = (part.to(self.temperature.device).requires_grad_(attributions) for part in self.encode(sequences))
        # cuDNN takes a GRU's gradient only in training.
        with torch.set_grad_enabled(attributions), torch.backends.cudnn.flags(enabled=False):
            _, fusion, margin = self._descend((kmers, ends), None)
        columns = {
            f"{name}_weight": [f"{weight:.3f}" for weight in fusion[:, at].tolist()]
            for at, name in enumerate(self.branches)
        }
        if attributions:
            gradients = torch.autograd.grad(margin.sum(), (kmers, ends), materialize_grads=True)
            half = self.config["ends"]
            positions = [*range(1, half + 1), *range(-half, 0)]
            columns["deciding_kmers"] = _top(
                gradients[0] * kmers, lambda at: "".join("ACGT"[at >> 2 * n & 3] for n in reversed(range(K)))
            )
            columns["deciding_positions"] = _top(
                (gradients[1] * ends).sum(2), lambda at: f"{'start' if at < half else 'end'}{positions[at]:+d}"
            )
        return columns


def _top(scores: Tensor, name: Any) -> list[str]:
    values, places = scores.detach().topk(ATTRIBUTED)
    return [
        ",".join(f"{name(at)}:{value:.2g}" for value, at in zip(*row, strict=True) if value > 0)
        for row in zip(values.tolist(), places.tolist(), strict=True)
    ]


class CreateCnn(Create):
    branches = ("cnn",)


class CreateRnn(Create):
    branches = ("rnn",)
