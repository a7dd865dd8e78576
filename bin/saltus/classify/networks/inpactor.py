"""InpactorDB's two alignment-free networks: Nakano's fully connected one, and DeepTE's convolutional one."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from saltus.classify.examples import Example
from saltus.classify.frequencies import KMERS, fit_reduction, kmer_frequencies
from saltus.classify.networks.base import Inputs, Network, Sampler, flat_softmax
from saltus.classify.taxonomy import Tree
from saltus.dna import reverse_complement
from saltus.table import Array

MOST_FITTED = 20_000  # sequences that the scaling and the PCA are fitted on
_SHARED = {"batch": 128, "inference_batch": 256, "learning_rate": 1e-3}


class InpactorFnn(Network):
    sizes: ClassVar = {
        "paper": _SHARED | {"components": 2000, "epochs": 200},
        "small": _SHARED | {"components": 256, "epochs": 40},
    }
    mean: Tensor
    projection: Tensor

    def __init__(self, tree: Tree, config: dict[str, Any]) -> None:
        super().__init__(tree, config)
        self.register_buffer("mean", torch.zeros(KMERS))
        self.register_buffer("projection", torch.zeros(KMERS, config["components"]))  # scaling and PCA in one
        self.layers = nn.Sequential(*self._layers())
        self.head_by_node = nn.Linear(self.layers(torch.zeros(1, config["components"])).shape[1], len(tree))

    def _layers(self) -> list[nn.Module]:
        return [layer for _ in range(3) for layer in (nn.LazyLinear(200), nn.ReLU())]

    def encode(self, sequences: Sequence[bytes]) -> Inputs:
        return ((torch.from_numpy(kmer_frequencies(sequences)) - self.mean.cpu()) @ self.projection.cpu(),)

    def forward(self, inputs: Inputs, targets: Tensor | None = None) -> Tensor:
        return flat_softmax(self.head_by_node(self.layers(inputs[0])), self.tree)

    def sampler(self, examples: list[Example], groups: Array, rng: np.random.Generator) -> Sampler:
        """Each example is seen on both strands."""
        strands = [text for example in examples for text in (example.sequence, reverse_complement(example.sequence))]
        if not self.projection.any():  # a model that is being fine-tuned keeps its own
            sample = [strands[row] for row in rng.permutation(len(strands))[:MOST_FITTED]]
            scaler, pca = fit_reduction(kmer_frequencies(sample), self.config["components"])
            projection = (pca.components_ / scaler.scale_).T / np.sqrt(pca.explained_variance_.mean())
            self.mean[:] = torch.from_numpy(scaler.mean_)
            self.projection[:, : projection.shape[1]] = torch.from_numpy(projection)
        encoded = torch.cat([self.encode(strands[first : first + 2000])[0] for first in range(0, len(strands), 2000)])
        return lambda rows, rng: (encoded[2 * rows + rng.integers(2, size=len(rows))],)


class InpactorCnn(InpactorFnn):
    sizes: ClassVar = {
        "paper": _SHARED | {"components": 2000, "epochs": 200},
        "small": _SHARED | {"components": 96, "epochs": 20},
    }

    def _layers(self) -> list[nn.Module]:
        layers: list[nn.Module] = [nn.Unflatten(1, (1, -1))]
        for filters in (100, 150, 225):
            layers += [nn.LazyConv1d(filters, 3), nn.ReLU(), nn.MaxPool1d(2)]
        return [*layers, nn.Dropout(0.5), nn.Flatten(), nn.LazyLinear(128), nn.ReLU()]
