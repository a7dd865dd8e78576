"""The one top-down decoder. Every network gives a logit for each node, which competes with its siblings'."""

import numpy as np
import torch
from torch import Tensor

from saltus.classify.taxonomy import UNKNOWN, Tree
from saltus.table import Array


def log_conditionals(logits: Tensor, tree: Tree) -> Tensor:
    """log P(node | its parent)."""
    siblings = torch.as_tensor(tree.parent + 1, device=logits.device).expand_as(logits)
    empty = logits.new_zeros(len(logits), len(tree) + 1)
    shifted = logits - empty.scatter_reduce(1, siblings, logits.detach(), "amax", include_self=False).gather(
        1, siblings
    )
    return shifted - empty.scatter_add(1, siblings, shifted.exp()).gather(1, siblings).log()


def log_probabilities(logits: Tensor, tree: Tree) -> Tensor:
    """log P(node)."""
    return log_conditionals(logits, tree) @ torch.as_tensor(tree.lineage.T, dtype=logits.dtype, device=logits.device)


def decode(probabilities: Array, tree: Tree, threshold: float) -> tuple[list[str], Array]:
    """Descend to the likeliest child while its probability reaches the threshold.

    An abstention has the probability of the class that fell short.
    """
    rows = np.arange(len(probabilities))
    node, probability = np.full(len(rows), -1), np.zeros(len(rows))
    for depth in range(int(tree.depth.max())):
        children = np.where(tree.parent == node[:, None], probabilities, -1)
        best = children.argmax(axis=1)
        # A node's children need not be all of it: an animal's Gypsy is of no plant lineage.
        unnamed = np.where(depth, probability, 0) - children.clip(0).sum(axis=1)
        descends = children[rows, best] >= np.maximum(threshold, unnamed - 1e-9)
        probability = np.where(descends | (depth == 0), children[rows, best], probability)
        node = np.where(descends, best, node)
    return [tree.paths[at] if at >= 0 else UNKNOWN for at in node], probability
