import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from saltus.assets import asset
from saltus.classify.decode import decode, log_probabilities
from saltus.classify.metrics import evaluate
from saltus.classify.taxonomy import Taxonomy, Tree

TAXONOMY = Taxonomy(asset("taxonomy.tsv"))
TREE = Tree(["A/x/1", "A/x/2", "A/y", "B"])


@pytest.mark.parametrize(
    ("header", "path"),
    [
        ("rnd-1_family-7#DNA/hAT-Charlie", "ClassII/TIR/hAT"),
        ("a#DNA/CMC-Transib", "ClassII/TIR/Transib"),
        ("a#DNA/CMC-EnSpm", "ClassII/TIR/CACTA"),
        ("a#LINE/I-Jockey", "ClassI/LINE/Jockey"),
        ("a#LINE/Penelope", "ClassI/PLE/Penelope"),
        ("a#LINE/Tad1?", "ClassI/LINE"),
        ("a#RC/Helitron", "ClassII/Helitron/Helitron"),
        ("a#SINE/tRNA-Core", "ClassI/SINE/tRNA"),
        ("a#tRNA", "NonTE/tRNA"),
        ("TE_00000012_INT#LTR/unknown", "ClassI/LTR"),
        ("TE_00000013#MITE/DTH", "ClassII/TIR/PIF-Harbinger"),
        ("Os0007#DNAnona/Tourist", "ClassII/TIR/PIF-Harbinger"),
        ("DTT_Hvul_Thalos_consensus-1", "ClassII/TIR/Tc1-Mariner"),
        ("RLG-Tekay-Poaceae-Oryza_sativa-RepetDB-9120-77", "ClassI/LTR/Gypsy/Tekay"),
        ("c1#LTR/RLC/IVANA-ORYCO", "ClassI/LTR/Copia/Ivana"),
        ("DF0001#L1_L2", "ClassI/LINE/L1_L2"),
        ("DF0002#TcMar", "ClassII/TIR/Tc1-Mariner"),
        ("a#ClassI/LTR/Gypsy/MyClade", "ClassI/LTR/Gypsy/MyClade"),
        ("a#Starship/Big", "Starship/Big"),
        ("a#Unknown", None),
        ("TE_1#Unknown__ClassI_nLTR_LINE_Jockey", "ClassI/LINE/Jockey"),
        ("TE_2__ClassII_DNA_Harbinger_nMITE", "ClassII/TIR/PIF-Harbinger"),
        ("TE_3#__ClassIII_Helitron", "ClassII/Helitron/Helitron"),
        ("TE_4#LTR/unknown__ClassI_LTR_BEL", "ClassI/LTR/Bel-Pao"),
        ("TE_5#ClassI_nLTR_SINE_tRNA", "ClassI/SINE/tRNA"),
        ("TE_6#Unknown__ClassI_nLTR_PLE", "ClassI/PLE/Penelope"),
        ("TE_7#Unknown__ClassI_nLTR", "ClassI"),
        ("TE_8#Unknown__ClassII_MITE", "ClassII/TIR"),
        ("TE_9#Unknown__ClassII_nMITE", "ClassII"),
        ("TE_10#LINE/L1__ClassI_LTR", "ClassI/LINE/L1"),
        ("TE_11#Unknown__unknown", None),
        ("knob180#knob/knob180", "NonTE/Satellite"),
        ("CentC#Cent/CentC", "NonTE/Satellite"),
        ("DNA_contig_5", None),
    ],
)
def test_headers_in_each_style(header, path):
    assert TAXONOMY.parse_header(header) == path


def test_every_path_reads_as_itself_or_its_only_superfamily():
    for path in set(TAXONOMY.rows) - {"Unknown"}:
        assert TAXONOMY.parse_label(path) in (path, f"{path}/{path.split('/')[-1]}", f"{path}/Penelope")


def test_teclass2_has_sixteen_groups():
    assert len({TAXONOMY.teclass2_group(path) for path in TAXONOMY.rows} - {None}) == 16


@given(st.lists(st.floats(-50, 50), min_size=6, max_size=6))
def test_a_nodes_probability_is_shared_out_among_its_children(logits):
    p = dict(zip(TREE.paths, log_probabilities(torch.tensor([logits]).double(), TREE).exp()[0].tolist(), strict=True))
    assert [p["A"] + p["B"], p["A/x"] + p["A/y"], p["A/x/1"] + p["A/x/2"]] == pytest.approx([1, p["A"], p["A/x"]])


@pytest.mark.parametrize(
    ("threshold", "path", "probability"),
    [(0, "A/x/2", 0.5), (0.6, "A/x", 0.7), (0.8, "A", 0.9), (0.95, "Unknown", 0.9)],
)
def test_decoding_stops_where_it_is_unsure(threshold, path, probability):
    by_path = {"A": 0.9, "A/x": 0.7, "A/x/1": 0.2, "A/x/2": 0.5, "A/y": 0.2, "B": 0.1}
    paths, probabilities = decode(np.array([[by_path[path] for path in TREE.paths]]), TREE, threshold)
    assert (paths, probabilities.tolist()) == ([path], [probability])


def test_metrics_by_hand():
    truths, calls = ["A/x/1", "A/x/1", "A/y", "B", "A"], ["A/x/1", "A/x/2", "A", "B", "A/y"]
    result = evaluate(truths, calls, {"A/x/1", "A/x/2", "A/y", "B"})
    assert (result["accuracy"], result["hP"], result["hR"], result["hF"]) == (
        0.5,
        round(8 / 9, 4),
        0.8,
        round(16 / 19, 4),
    )
    assert result["classes"]["A/x/1"] == {"sequences": 2, "precision": 1, "recall": 0.5, "f1": 0.6667}
    assert result["mcc"] == pytest.approx((2 * 4 - 3) / np.sqrt((16 - 4) * (16 - 6)), abs=1e-4)
