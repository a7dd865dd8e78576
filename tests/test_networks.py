from collections import Counter

import numpy as np
import pytest
import torch
from handmade import random_dna, reverse_complement
from hypothesis import given
from hypothesis import strategies as st

from saltus.classify.augment import AUGMENTATIONS
from saltus.classify.batch import AMINO_ACIDS, Batch
from saltus.classify.blocks import Blocks, discover, estimate
from saltus.classify.kmers import KmerTable
from saltus.classify.networks.create import Create
from saltus.classify.networks.teclass2 import START, TEclass2, sliding_attention, tokenize
from saltus.classify.similarity import similarity_clusters
from saltus.classify.structure import describe
from saltus.classify.taxonomy import Tree
from saltus.simulate.sequences import diverge

sequences = st.lists(st.text("ACGTN", min_size=1, max_size=120), min_size=1, max_size=4)


@given(sequences)
def test_kmer_counts_equal_a_plain_count(texts):
    counts = Batch([text.encode() for text in texts]).count_kmers(3, canonical=False)
    for text, row in zip(texts, counts, strict=True):
        kmers = Counter(text[at : at + 3] for at in range(len(text) - 2) if "N" not in text[at : at + 3])
        assert {at: row[at] for at in np.flatnonzero(row)} == {
            int(w.translate(str.maketrans("ACGT", "0123")), 4): n for w, n in kmers.items()
        }


def test_translation_and_open_frames():
    batch = Batch([b"ATGTGGAAATTCTAAGGC"])
    at = slice(batch.starts[0], batch.starts[0] + 18, 3)
    assert "".join(AMINO_ACIDS[code] for code in batch.residues[at]) == "MWKF*G"
    assert batch.open_frames[at].tolist() == [4, 4, 4, 4, 0, 1]


@given(sequences)
def test_structure_depends_on_neither_strand_nor_neighbours(texts):
    together = describe(Batch([text.encode() for text in texts]))
    alone = [describe(Batch([reverse_complement(text).encode()]))[0] for text in texts]
    assert together == pytest.approx(np.array(alone), abs=1e-5)


@given(
    st.dictionaries(st.integers(0, 2**31 - 1), st.integers(0, 2000), max_size=30), st.lists(st.integers(0, 2**31 - 1))
)
def test_a_kmer_table_is_a_dictionary_that_survives_packing(entries, others):
    keys = sorted(entries)
    table = KmerTable.unpack(
        KmerTable(np.array(keys, np.uint32), np.array([entries[key] for key in keys], np.uint16)).pack()
    )
    queries = [*others, *keys, *(key ^ 1 for key in keys)]
    rows, nodes, tiers = table.find(np.array(queries, np.uint32))
    assert dict(zip(rows.tolist(), (4 * nodes + tiers).tolist(), strict=True)) == {
        at: entries[q] for at, q in enumerate(queries) if q in entries
    }


def test_blocks_find_a_relative_that_shares_no_long_kmer():
    rng = np.random.default_rng(0)
    domain = rng.integers(20, size=120)

    def relative(rate):
        varied = np.where(rng.random(120) < rate, rng.integers(20, size=120), domain)
        return bytes(np.concatenate([rng.integers(20, size=80), varied, rng.integers(20, size=80)]).tolist())

    members = discover([relative(0.3) for _ in range(30)], np.arange(30), rng)
    count = members.block.max() + 1
    blocks = Blocks(estimate(members.block, members.window, count)[0], np.zeros(count, int))
    leads = blocks.evidence([relative(0.5), relative(1), b""], 1, torch.device("cpu"))[:, 0, 1]
    assert leads[0] > 15 and leads[1] < 3 and leads[2] == 0


def test_near_duplicates_cluster_on_either_strand():
    rng, dna = np.random.default_rng(0), random_dna(1)
    one, two = dna(2000), dna(2000)
    texts = [
        one.encode(),
        two.encode(),
        diverge(rng, reverse_complement(one).encode(), 0.05),
        two[500:1100].encode(),
        dna(900).encode(),
    ]
    assert similarity_clusters(texts).tolist() == [0, 1, 0, 1, 2]


@pytest.mark.parametrize(("length", "stride"), [(90, 1), (250, 2), (350, 3), (5000, 4)])
def test_the_stride_grows_with_the_length(length, stride):
    text = random_dna(3)(length)
    expected = [
        int(text[at : at + 5].translate(str.maketrans("ACGT", "0123")), 5) for at in range(0, length - 4, stride)
    ]
    assert tokenize(text.encode(), 100).tolist() == [START, *expected[:99]]


def test_sliding_attention_equals_full_attention_under_its_mask():
    torch.manual_seed(0)
    query, key, value = torch.randn(3, 2, 2, 32, 4)
    real = torch.arange(32) < torch.tensor([[32], [13]])
    at = torch.arange(32)
    is_hub = (at == 0) | (at == 20)
    mask = (((at - at[:, None]).abs() <= 4) | is_hub | is_hub[:, None]) & real[:, None, None]
    expected = (query @ key.transpose(2, 3) / 2).masked_fill(~mask, -torch.inf).softmax(3) @ value
    assert torch.allclose(sliding_attention(query, key, value, real, 8, [0, 20]), expected, atol=1e-5)


def test_each_of_the_ten_augmentations_changes_a_sequence():
    sequence = random_dna(4)(500).encode() + b"AAAAAAAA"
    changed = {change(sequence, np.random.default_rng(1)) for change, _ in AUGMENTATIONS.values()}
    assert len(changed - {sequence}) == 10


@pytest.mark.parametrize(("kind", "millions"), [(Create, 72), (TEclass2, 59)])
def test_paper_sizes_run(kind, millions):
    network = kind(Tree(["a", "b"]), kind.sizes["paper"]).eval()
    assert sum(parameter.numel() for parameter in network.parameters()) / 1e6 == pytest.approx(millions, abs=1)
    with torch.no_grad():
        assert network(network.encode([random_dna(5)(700).encode()])).isfinite().all()
