"""What the default classifier remembers of its training set: k-mers for close relatives, blocks for distant ones."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from saltus.classify import blocks, kmers
from saltus.classify.batch import Batch, chunks
from saltus.classify.blocks import NO_BLOCKS, Blocks, Members
from saltus.classify.examples import Example
from saltus.classify.kmers import NO_KMERS, KmerTable, KmerVotes
from saltus.classify.profiles import estimate
from saltus.classify.taxonomy import UNKNOWN, Tree, cut
from saltus.progress import Progress
from saltus.table import Array

WINDOW = 300  # bases in which protein k-mers are counted together
DNA_KMERS_PER_SEQUENCE, LEAST_DNA_RATE = 260, 1 / 10
TIER_WEIGHTS = np.array([1, 1.5, 2.2, 3])
SHORTEST_PROTEIN = 110
PANEL, FOREIGN_BITS = 60, 22  # proteins of each class that every block is tried on, and what counts as a hit


class Memory(NamedTuple):
    dna: KmerTable
    protein: KmerTable
    blocks: Blocks

    def joined(self, older: Memory) -> Memory:
        return Memory(
            self.dna.merged_over(older.dna), self.protein.merged_over(older.protein), self.blocks.joined(older.blocks)
        )

    def pack(self) -> dict[str, Array]:
        return {
            "dna": self.dna.pack(),
            "protein": self.protein.pack(),
            "blocks": self.blocks.scores,
            "block_nodes": self.blocks.nodes,
        }

    @staticmethod
    def unpack(arrays: dict[str, Array], nodes: Array) -> Memory:
        dna, protein = (KmerTable.unpack(arrays[name]).renumbered(nodes) for name in ("dna", "protein"))
        return Memory(dna, protein, Blocks(arrays["blocks"], nodes[arrays["block_nodes"]]))


NO_MEMORY = Memory(NO_KMERS, NO_KMERS, NO_BLOCKS)


class Study:
    """The slow part of memorizing, after which a memory of any subset of the examples is quick to make."""

    def __init__(self, examples: list[Example], groups: Array, tree: Tree, config: dict[str, Any]) -> None:
        self.config, self.count = config, len(examples)
        nodes = np.array([tree.index[example.path] for example in examples])
        order = np.lexsort((groups, nodes))
        self.order = order = order[nodes[order] != tree.index.get(UNKNOWN, -1)]
        nodes, groups = nodes[order], groups[order]
        sequences, weights = (
            [examples[row].sequence for row in order],
            np.array([examples[row].weight for row in order]),
        )
        progress = Progress("Learning k-mers and protein blocks", "sequences", len(order))

        # Short elements have no protein to be known by, so more of their DNA k-mers are kept.
        rates = (
            np.maximum(DNA_KMERS_PER_SEQUENCE / np.array([len(s) for s in sequences]), LEAST_DNA_RATE) * weights**1.5
        )
        dna = kmers.collect(sequences, lambda batch, rows: kmers.sample_dna(batch, rates[rows]))
        protein = kmers.shared_only(kmers.collect(sequences, lambda batch, _: kmers.sample_protein(batch)))
        # A label that stops above the leaves does not contradict one that goes on.
        weights = weights * np.where(tree.is_leaf[nodes], 1, 0.3)
        self.dna, self.protein = KmerVotes(dna, nodes, groups, weights), KmerVotes(protein, nodes, groups, weights)

        self.members: dict[int, Members] = {}  # by node; each `text` is the number of an example
        panel = {}
        for node in np.unique(nodes).tolist():
            rows = np.flatnonzero(nodes == node)
            if tree.is_leaf[node] and not tree.paths[node].startswith("NonTE"):
                of_class = [sequences[row] for row in rows]
                texts = [
                    text
                    for part in chunks(of_class)
                    for text in blocks.proteins(Batch(of_class[part]), SHORTEST_PROTEIN)
                ]
                if len(coding := np.flatnonzero([len(text) for text in texts])) >= 3:
                    found = blocks.discover(
                        [texts[at] for at in coding], groups[rows[coding]], np.random.default_rng(node)
                    )
                    self.members[node] = replace(found, text=order[rows[coding[found.text]]])
                    panel[node] = [texts[at] for at in coding[:: -(-len(coding) // PANEL)]]
            progress.advance(len(rows))
        self._drop_foreign_blocks(panel, tree)

    def _drop_foreign_blocks(self, panel: dict[int, list[bytes]], tree: Tree) -> None:
        """Nested and mislabelled elements give a class blocks that are far commoner in another order."""
        found = self._blocks(np.ones(self.count, bool))
        if len(found.nodes):
            shares = np.array(
                [
                    (found.best(texts, torch.device("cpu")) >= FOREIGN_BITS).sum(axis=0) / (len(texts) + 5)
                    for texts in panel.values()
                ]
            )
            orders = np.array([cut(tree.paths[node], 2) for node in panel])
            for row, node in enumerate(panel):
                of_node = shares[:, found.nodes == node]
                is_specific = of_node[orders != orders[row]].max(axis=0, initial=0) <= 1.5 * of_node[row] + 0.02
                self.members[node] = self.members[node][is_specific[self.members[node].block]]

    def _blocks(self, usable: Array) -> Blocks:
        found = NO_BLOCKS
        for node, members in self.members.items():
            members = members[usable[members.text]]
            numbers, block = np.unique(members.block, return_inverse=True)
            if len(numbers):
                found = found.joined(
                    Blocks(estimate(block, members.window, len(numbers))[0], np.full(len(numbers), node))
                )
        return found

    def memory(self, usable: Array | None = None) -> Memory:
        usable = np.ones(self.count, bool) if usable is None else usable
        dna = self.dna.table(usable[self.order], self.config["dna_words"])
        return Memory(dna, self.protein.table(usable[self.order], self.config["protein_words"]), self._blocks(usable))


def kmer_evidence(batch: Batch, memories: list[Memory], nodes: int) -> list[Array]:
    """For each memory, eight counts for each sequence and node."""
    dna_places, dna_keys = kmers.dna_kmers(batch)
    strands = [(strand, *kmers.protein_kmers(strand)) for strand in (batch, batch.reverse)]
    lengths = np.maximum(batch.lengths, 50)[:, None]
    results = []
    for memory in memories:
        rows, node, tier = memory.dna.find(dna_keys)
        owner = batch.owner[dna_places[rows]]
        dna = batch.tally(owner, node, nodes, TIER_WEIGHTS[tier])
        # A k-mer that a sequence repeats, as in a microsatellite, is one piece of evidence.
        distinct = np.unique(owner.astype(np.int64) << 32 | dna_keys[rows], return_index=True)[1]
        dna_distinct = batch.tally(owner[distinct], node[distinct], nodes)
        protein, coding, conserved, densest = np.zeros((4, len(batch), nodes), np.float32)
        for strand, places, keys in strands:
            rows, node, tier = memory.protein.find(keys)
            at = places[rows]
            owner, weight = strand.owner[at], TIER_WEIGHTS[tier]
            protein += batch.tally(owner, node, nodes, weight)
            coding += batch.tally(owner, node, nodes, weight * (strand.open_frames[at] >= kmers.SHORTEST_FRAME))
            conserved += batch.tally(owner, node, nodes, tier >= 2)
            # Chance hits scatter, and those of a protein domain crowd into one stretch of one frame.
            offset = at - strand.starts[owner]
            cells, which = np.unique(
                (owner.astype(np.int64) * nodes + node) << 16 | (offset // WINDOW * 3 + offset % 3), return_inverse=True
            )
            np.maximum.at(densest.ravel(), cells >> 16, np.bincount(which, weight).astype(np.float32))
        counts = [dna, dna_distinct, 300 * dna / lengths, protein, coding, conserved, densest, 300 * coding / lengths]
        results.append(np.stack(counts, axis=2, dtype=np.float32))
    return results
