"""What the trainer and the decoder need of a network."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from saltus.classify.augment import augment
from saltus.classify.examples import Example
from saltus.classify.taxonomy import Taxonomy, Tree
from saltus.table import Array

Inputs = tuple[Tensor, ...]
Sampler = Callable[[Array, np.random.Generator], Inputs]


def flat_softmax(logits: Tensor, tree: Tree) -> Tensor:
    """For a network with one softmax over all leaves: an inner node's logit is that of its leaves together."""
    under = torch.as_tensor(tree.lineage.T & tree.is_leaf, device=logits.device)
    return logits[:, None].masked_fill(~under, -torch.inf).logsumexp(2)


class Network(nn.Module):
    """A tensor with `by_node` in its name has one row for each node, and follows the nodes when classes are added."""

    sizes: ClassVar[dict[str, dict[str, Any]]]  # each with its epochs, batch and learning_rate
    class_weight_power: ClassVar[float] = 0.5
    temperature: Tensor

    def __init__(self, tree: Tree, config: dict[str, Any]) -> None:
        super().__init__()
        self.tree, self.config = tree, config
        self.register_buffer("temperature", torch.ones(()))

    @staticmethod
    def adapt(examples: list[Example], taxonomy: Taxonomy, rng: np.random.Generator) -> list[Example]:
        """The examples as this network labels them."""
        return examples

    def encode(self, sequences: Sequence[bytes]) -> Inputs:
        raise NotImplementedError

    def forward(self, inputs: Inputs, targets: Tensor | None = None) -> Tensor:
        """A logit for each node. With `targets`, only those on the way to them are needed."""
        raise NotImplementedError

    def sampler(self, examples: list[Example], groups: Array, rng: np.random.Generator) -> Sampler:
        """Gives the training inputs for some of `examples`, by row."""
        return lambda rows, rng: self.encode([augment(examples[row].sequence, rng) for row in rows])

    def memorize(self, examples: list[Example], groups: Array) -> None:
        """For a network that looks things up as well as learning weights."""

    def tables(self) -> dict[str, Array]:
        """What `memorize` made, as arrays."""
        return {}

    def load_tables(self, arrays: dict[str, Array], nodes: Array) -> None:
        """`nodes` maps the stored node numbers to this network's."""

    def explain(self, sequences: Sequence[bytes], attributions: bool) -> dict[str, list[str]]:
        """More columns for classification.tsv."""
        return {}
