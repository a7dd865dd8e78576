"""TEclass2: a transformer over 5-mers, with sliding-window attention and a few global tokens."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from saltus.classify.examples import Example
from saltus.classify.networks.base import Inputs, Network, flat_softmax
from saltus.classify.taxonomy import Taxonomy, Tree
from saltus.dna import CODES_WITH_N
from saltus.table import Array

K = 5
PADDING, START = 5**K, 5**K + 1


def tokenize(sequence: bytes, positions: int) -> Array:
    """A start token, then 5-mers at a stride that grows with the length, up to K - 1."""
    stride = min(max(1, len(sequence) // positions), K - 1)
    codes = CODES_WITH_N[np.frombuffer(sequence.ljust(K, b"N"), np.uint8)]
    kmers = np.lib.stride_tricks.sliding_window_view(codes, K)[::stride][: positions - 1]
    return np.append(START, kmers @ 5 ** np.arange(K - 1, -1, -1))


def sliding_attention(query: Tensor, key: Tensor, value: Tensor, real: Tensor, window: int, hubs: list[int]) -> Tensor:
    """Each token sees the tokens within window / 2 of it and the `hubs`, which see all. The cost is linear in length.

    Tensors are batch by head by token by width; the tokens fill whole blocks of window / 2.
    """
    batch, heads, length, width = query.shape
    half = window // 2
    blocks = length // half

    def neighbours(tensor: Tensor) -> Tensor:
        """For each block, its own tokens, those of the blocks beside it, and the hubs."""
        beside = functional.pad(tensor, (0, 0, half, half)).unfold(2, 3 * half, half).transpose(3, 4)
        return torch.cat([beside, tensor[:, :, None, hubs].expand(-1, -1, blocks, -1, -1)], 3).flatten(1, 2)

    local = real.clone()
    local[:, hubs] = False
    places = torch.arange(3 * half, device=query.device)
    in_reach = (places - half - places[:half, None]).abs() <= half
    beside = functional.pad(local, (half, half)).unfold(1, 3 * half, half)[:, :, None] & in_reach
    allowed = torch.cat([beside, real[:, None, None, hubs].expand(-1, blocks, half, -1)], 3)
    mask = allowed[:, None].expand(-1, heads, -1, -1, -1).flatten(1, 2)
    attended = functional.scaled_dot_product_attention(
        query.reshape(batch, -1, half, width), neighbours(key), neighbours(value), mask
    )
    everything = functional.scaled_dot_product_attention(query[:, :, hubs], key, value, real[:, None, None])
    return attended.reshape(query.shape).index_copy(2, torch.tensor(hubs, device=query.device), everything)


class Layer(nn.Module):
    def __init__(self, hidden: int, heads: int, window: int) -> None:
        super().__init__()
        self.heads, self.window = heads, window
        self.project = nn.Sequential(nn.LayerNorm(hidden), nn.Linear(hidden, 3 * hidden))
        self.combine = nn.Linear(hidden, hidden)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(hidden), nn.Linear(hidden, 4 * hidden), nn.GELU(), nn.Linear(4 * hidden, hidden)
        )

    def forward(self, states: Tensor, real: Tensor, hubs: list[int]) -> Tensor:
        query, key, value = self.project(states).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = sliding_attention(query, key, value, real, self.window, hubs)
        states = states + self.combine(attended.transpose(1, 2).flatten(2))
        return states + self.feed_forward(states)


class TEclass2(Network):
    sizes: ClassVar = {
        "paper": {
            "hidden": 768,
            "layers": 8,
            "heads": 8,
            "window": 64,
            "positions": 2048,
            "hubs": [0, 256, 512],
            "epochs": 100,
            "batch": 16,
            "inference_batch": 4,
            "pads": True,
            "learning_rate": 1e-4,
        },
        "small": {
            "hidden": 48,
            "layers": 2,
            "heads": 2,
            "window": 32,
            "positions": 384,
            "hubs": [0, 128, 256],
            "epochs": 5,
            "batch": 32,
            "inference_batch": 64,
            "pads": True,
            "learning_rate": 3e-3,
        },
    }

    def __init__(self, tree: Tree, config: dict[str, Any]) -> None:
        super().__init__(tree, config)
        hidden = config["hidden"]
        self.embedding = nn.Embedding(START + 1, hidden)
        nn.init.normal_(self.embedding.weight, std=0.05)
        angles = torch.arange(config["positions"])[:, None] * 10_000 ** (-torch.arange(0, hidden, 2) / hidden)
        self.sinusoids: Tensor
        self.register_buffer(
            "sinusoids", 0.05 * torch.stack([angles.sin(), angles.cos()], 2).flatten(1), persistent=False
        )
        self.layers = nn.ModuleList(Layer(hidden, config["heads"], config["window"]) for _ in range(config["layers"]))
        self.norm = nn.LayerNorm(hidden)
        self.head_by_node = nn.Linear(hidden, len(tree))

    @staticmethod
    def adapt(examples: list[Example], taxonomy: Taxonomy, rng: np.random.Generator) -> list[Example]:
        """Only the 16 groups."""
        groups = {path: taxonomy.teclass2_group(path) for path in {example.path for example in examples}}
        return [replace(example, path=group) for example in examples if (group := groups[example.path])]

    def encode(self, sequences: Sequence[bytes]) -> Inputs:
        rows = [tokenize(sequence, self.config["positions"]) for sequence in sequences]
        block = self.config["window"] // 2
        tokens = np.full((len(rows), -(-max(map(len, rows)) // block) * block), PADDING)
        for padded, row in zip(tokens, rows, strict=True):
            padded[: len(row)] = row
        return (torch.from_numpy(tokens),)

    def forward(self, inputs: Inputs, targets: Tensor | None = None) -> Tensor:
        (tokens,) = inputs
        states = self.embedding(tokens) + self.sinusoids[: tokens.shape[1]]
        hubs = [hub for hub in self.config["hubs"] if hub < tokens.shape[1]]
        for layer in self.layers:
            states = layer(states, tokens != PADDING, hubs)
        return flat_softmax(self.head_by_node(self.norm(states[:, 0])), self.tree)
