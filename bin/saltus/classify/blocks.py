"""Evidence of distant homology: profiles of the conserved, ungapped blocks in each class's proteins.

Blocks are found as PSI-BLAST finds a profile, from many random seeds at once. Scanning with all of them is one matrix
product, which a GPU takes as readily as a CPU.
"""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from saltus.classify.batch import STOP, Batch
from saltus.classify.profiles import estimate
from saltus.table import Array, Groups, Table, run_starts

WIDTH = 26
RANK = 11  # dimensions that keep nearly all of a profile column, at half the cost of twenty
TILE = 32  # proteins are padded to whole tiles, which are reduced before proteins are
SEEDS, ROUNDS, MOST_PROTEINS = 320, 3, 320
MEMBER_BITS = 17
GAP = bytes([STOP])


def proteins(batch: Batch, shortest: int = 40) -> list[bytes]:
    """For each sequence, its longest stretches without a stop, from both strands, up to about what it could encode."""
    stretch = re.compile(b"[\\x00-\\x13]{%d,}" % shortest)
    frames = [strand.residues.tobytes() for strand in (batch, batch.reverse)]
    joined = []
    for start, length in zip(batch.starts.tolist(), batch.lengths.tolist(), strict=True):
        found = [
            piece
            for text in frames
            for at in range(3)
            for piece in stretch.findall(text[start + at : start + length : 3])
        ]
        room, kept = min(150 + length // 4, 2200), []
        for piece in sorted(found, key=lambda piece: (-len(piece), piece)):
            if room > 0:
                kept.append(piece[:2500])
                room -= len(piece)
        joined.append(GAP.join(kept))
    return joined


def _tiled(texts: list[bytes]) -> tuple[Array, Array]:
    """Residues end to end, and each text's first tile. No window reaches from one text into the next."""
    padded = [text.ljust(-(-(len(text) + WIDTH) // TILE) * TILE, GAP) for text in texts]
    firsts = np.cumsum([0, *(len(text) // TILE for text in padded[:-1])])
    return np.frombuffer(b"".join(padded) + GAP * WIDTH, np.uint8), firsts


@dataclass(frozen=True)
class Blocks:
    scores: Array  # block by column by residue, in bits
    nodes: Array

    @cached_property
    def _factors(self) -> tuple[torch.Tensor, torch.Tensor]:
        """A vector for each residue, and the blocks as filters over those vectors. A gap scores -1."""
        columns = self.scores.reshape(-1, STOP).astype(np.float64) + 1
        basis = np.linalg.eigh(columns.T @ columns)[1][:, -RANK:]
        residues = np.vstack([basis, np.zeros(RANK)])
        return torch.tensor(residues, dtype=torch.float32), torch.tensor(
            (columns @ basis).reshape(len(self.scores), -1).T, dtype=torch.float32
        )

    def scan(self, residues: Array, device: torch.device, locate: bool = False) -> tuple[Array, Array]:
        """Each block's best score in each tile, and with `locate` where in the tile it is."""
        vectors, filters = (factor.to(device) for factor in self._factors)
        windows = (
            vectors[torch.from_numpy(residues.astype(np.int64)).to(device)].ravel().unfold(0, WIDTH * RANK, RANK)[:-1]
        )
        best, places = [], []
        for part in windows.split(32 * TILE):
            scores = (part @ filters).view(-1, TILE, len(self.scores))
            best.append(scores.amax(1))
            if locate:
                # Quicker than argmax.
                places.append(((scores == best[-1][:, None]) * torch.arange(TILE, dtype=torch.uint8)[:, None]).amax(1))
        return torch.cat(best).cpu().numpy() - WIDTH, torch.cat(places).numpy() if locate else np.array([])

    def best(self, texts: list[bytes], device: torch.device) -> Array:
        """Each block's best score in each text."""
        residues, firsts = _tiled(texts)
        return np.maximum.reduceat(self.scan(residues, device)[0], firsts)

    def evidence(self, texts: list[bytes], nodes: int, device: torch.device) -> Array:
        """For each text and node: its best block's lead over chance, and the sum and number of such leads."""
        found = np.zeros((len(texts), nodes, 3), np.float32)
        rows = np.flatnonzero([len(text) for text in texts])
        if len(rows) and len(self.nodes):
            chance = np.log2([len(texts[row]) for row in rows])[:, None] + 5
            # Rounded, so that the last digits of another processor's arithmetic rarely matter.
            lead = np.round(self.best([texts[row] for row in rows], device) - chance, 2)
            starts = np.flatnonzero(run_starts(self.nodes))
            summaries = [
                np.maximum.reduceat(lead + 3, starts, 1),
                np.add.reduceat(lead.clip(0), starts, 1),
                np.add.reduceat(lead > 0, starts, 1, float),
            ]
            found[rows[:, None], self.nodes[starts]] = np.stack(summaries, axis=2).clip(0)
        return found

    def joined(self, other: Blocks) -> Blocks:
        nodes = np.concatenate([self.nodes, other.nodes])
        order = np.argsort(nodes, kind="stable")
        return Blocks(np.concatenate([self.scores, other.scores])[order], nodes[order])


NO_BLOCKS = Blocks(np.zeros((0, WIDTH, STOP), np.float16), np.array([], np.int64))


@dataclass(frozen=True)
class Members(Table):
    """The stretches of protein that blocks are estimated from."""

    block: Array  # numbered from 0
    text: Array  # the protein's number
    window: Array  # a row of WIDTH residues
    bits: Array  # its score in the block
    place: Array  # among the residues that were searched


def discover(texts: list[bytes], groups: Array, rng: np.random.Generator) -> Members:
    """The members of one class's blocks."""
    # Taking turns among species keeps one well-studied genome from filling the sample.
    order = rng.permutation(len(texts))
    order = order[np.argsort(groups[order], kind="stable")]
    turn = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    chosen = order[np.argsort(turn + rng.random(len(order)))[:MOST_PROTEINS]]
    residues, firsts = _tiled([texts[row] for row in chosen])
    windows = np.lib.stride_tricks.sliding_window_view(residues, WIDTH)
    text = rng.integers(len(chosen), size=2 * SEEDS)
    seeds = windows[firsts[text] * TILE + rng.integers([len(texts[row]) for row in chosen[text]])]
    seeds = seeds[[STOP not in seed and len(set(seed)) >= 11 for seed in seeds.tolist()]][:SEEDS]
    unknown = np.zeros(len(seeds), np.int64)
    members = Members(block=np.arange(len(seeds)), text=unknown, window=seeds, bits=unknown, place=unknown)
    if not len(seeds):
        return members
    owner = np.searchsorted(firsts, np.arange(len(residues) // TILE), "right") - 1
    for _ in range(ROUNDS):
        scores = estimate(members.block, members.window, len(seeds))[0]
        best, offsets = Blocks(scores, np.zeros(len(seeds))).scan(residues, torch.device("cpu"), locate=True)
        tile, block = np.nonzero(best >= MEMBER_BITS)
        place = tile * TILE + offsets[tile, block]
        hits = Members(block, owner[tile], windows[place], best[tile, block], place)
        hits = hits.sorted_by(hits.block, hits.text, -hits.bits)
        members = hits[run_starts(hits.block, hits.text)]
    # A block of one family's near-identical copies would be that family's sequence, and no use for any other.
    varied = estimate(members.block, members.window, len(seeds))[1] >= 1.7
    members = members[varied[members.block]]
    picked = _cover(
        members, 1 / np.sqrt(np.bincount(groups[chosen])[groups[chosen]]), int(np.clip(3.2 * len(texts) ** 0.5, 10, 80))
    )
    members = members[np.isin(members.block, picked)]
    return replace(members, block=np.unique(members.block, return_inverse=True)[1], text=chosen[members.text])


def _cover(members: Members, weights: Array, most: int) -> list[int]:
    """Greedily, the blocks that add most for the proteins that the earlier ones recognize least."""
    blocks = Groups(members.block, SEEDS)
    gain, covered = np.minimum(members.bits - MEMBER_BITS + 5, 20), np.zeros(len(weights))
    picked: list[int] = []
    for _ in range(most):
        worth = blocks.sum(gain * (weights * np.exp(-covered / 50))[members.text])
        if worth.max() <= 0:
            break
        picked.append(int(worth.argmax()))
        rows = np.flatnonzero(members.block == picked[-1])
        covered[members.text[rows]] += gain[rows]
        taken = np.full(len(weights), -WIDTH)
        taken[members.text[rows]] = members.place[rows]
        gain = gain * (np.abs(members.place - taken[members.text]) > WIDTH // 2)
    return picked
