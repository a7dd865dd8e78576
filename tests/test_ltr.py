"""LTR curation, on elements that are written from the shipped model's own tables or taken from the shared corpus."""

import csv
import gzip
import json
import random
import re

import edlib
import numpy as np
import pytest
from conftest import SHARED, saltus
from handmade import labelled_families, ltr_element, mutated, random_dna, reverse_complement
from hypothesis import given
from hypothesis import strategies as st

from saltus.formats.fasta import read_fasta
from saltus.formats.parts import pair_parts
from saltus.library.consensus import majority_consensus
from saltus.library.termini import find_ltrs
from saltus.ltr.compare import differences
from saltus.ltr.families import family_consensus, find_families

dna = random_dna(seed=4)
ALE, ALE_GENES = ltr_element("Copia/Ale", 5200)
TEKAY = ltr_element("Gypsy/Tekay", 9000)[0]
RT = ALE.index(ALE_GENES["RT"])
ARM = dna(40)
CANDIDATES = {
    "ale": ALE,
    "ale_sibling": reverse_complement(mutated(ALE, 0.02, 1)),
    "shifted": ALE[: RT + 400] + ALE[RT + 401 :],
    "Gypsy-1_Zm-LTR#LTR/Gypsy": TEKAY[:400],
    "Gypsy-1_Zm-I#LTR/Gypsy": TEKAY[400:-400],
    "mixed_superfamilies": ALE.replace(ALE_GENES["RT"], ltr_element("Gypsy/Reina", 5500)[1]["RT"]),
    "mixed_lineages": ALE.replace(ALE_GENES["INT"], ltr_element("Copia/SIRE", 9000)[1]["INT"]),
    "length": ALE[:450] + dna(9000) + ALE[450:],
    "few_domains": re.sub("|".join(ALE_GENES[name] for name in ("GAG", "AP", "INT")), lambda m: dna(len(m[0])), ALE),
    "nested_class_II": ALE[:459] + ARM + dna(300) + reverse_complement(ARM) + ALE[450:],
    "=junk": dna(3000),
}


def table(path):
    with path.open() as lines:
        return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def write(path, entries):
    path.write_text("".join(f">{name}\n{sequence}\n" for name, sequence in entries.items()))
    return path


def curate(outdir, *arguments):
    result = saltus("curate-ltr", *arguments, "--outdir", outdir)
    assert result.returncode == 0, result.stderr
    return result.stderr


@pytest.fixture(scope="module")
def curated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("curated")
    write(folder / "a b.fa", CANDIDATES)
    write(folder / "b.fa", {"ale": mutated(ALE, 0.02, 2)})
    (folder / "sheet.csv").write_text("Fasta;Species;Plant family\na b.fa;Zea mays;Poaceae\nb.fa;Vitis x-y;Vitaceae\n")
    curate(folder / "out", "--sheet", folder / "sheet.csv")
    return folder / "out"


def test_each_damage_is_rejected_by_its_own_filter(curated):
    reasons = {row["id"]: row["reasons"] for row in table(curated / "rejected.tsv")}
    assert reasons == {name: name for name in list(CANDIDATES)[5:-1]} | {"'=junk": "few_domains"}


def test_the_libraries_have_inpactordbs_headers_and_one_strand(curated):
    redundant = dict(read_fasta(curated / "redundant.fa"))
    assert next(iter(redundant)) == "RLC-ALE/RETROFIT-Poaceae-Zea_mays-user-5200bp-1"
    assert list(redundant)[4] == "RLC-ALE/RETROFIT-Vitaceae-Vitis_x_y-user-5200bp-5"
    assert [text.decode() for text in redundant.values()][1:4:2] == [mutated(ALE, 0.02, 1), TEKAY]
    assert {name: text.decode() for name, text in read_fasta(curated / "non_redundant.fa")} == {
        "RLC-ALE/RETROFIT-Poaceae-Zea_mays-user-5200bp-1": ALE,
        "RLG-DEL/TEKAY-Poaceae-Zea_mays-user-9000bp-2": TEKAY,
    }
    assert {name: text.decode() for name, text in read_fasta(curated / "repeatmasker.fa")} == {
        "Ale_1_LTR#LTR/Copia": ALE[:400],
        "Ale_1_INT#LTR/Copia": ALE[400:-400],
        "Tekay_2_LTR#LTR/Gypsy": TEKAY[:400],
        "Tekay_2_INT#LTR/Gypsy": TEKAY[400:-400],
    }
    counts = [list(row.values())[1:] for row in table(curated / "counts.tsv")]
    assert counts == [["Vitis x-y", "1", "0"], ["Zea mays", "3", "1"], ["Zea mays", "1", "1"]]
    assert (curated / "counts.png").read_bytes().startswith(b"\x89PNG")


def test_domains_are_placed_on_either_strand_and_across_a_frameshift(curated):
    rows = [line.split("\t") for line in (curated / "domains.gff3").read_text().splitlines()[1:]]
    found = {(row[0], re.search("Name=(\\w+)", row[8])[1]): row for row in rows if "a b.fa" in row[8]}
    for name, gene in ALE_GENES.items():
        start, end = ALE.index(gene), ALE.index(gene) + len(gene)
        forward, backward = found["ale", name], found["ale_sibling", name]
        assert forward[6] + backward[6] == "+-"
        assert start - 9 < int(forward[3]) < int(forward[4]) <= end + 9 and (int(forward[3]) - 1 - start) % 3 == 0
        assert 5200 - end - 12 < int(backward[3]) < int(backward[4]) <= 5200 - start + 12
    shifted = found["shifted", "RT"]
    assert "pieces=2" in shifted[8] and int(shifted[4]) - int(shifted[3]) > 0.9 * len(ALE_GENES["RT"])


@pytest.mark.parametrize("entries", [{}, {"gene": dna(4000), "empty": ""}])
def test_no_ltr_element_gives_empty_libraries_and_says_so(tmp_path, entries):
    assert "libraries are empty" in curate(tmp_path / "out", write(tmp_path / "in.fa", entries))
    assert {(tmp_path / f"out/{name}.fa").read_text() for name in ("redundant", "non_redundant", "repeatmasker")} == {
        ""
    }


def test_a_users_class_two_library_finds_an_element_with_no_telltale(tmp_path):
    helitron = dna(400)
    candidates = write(tmp_path / "in.fa", {"host": ALE[:450] + mutated(helitron, 0.08, 1) + ALE[450:], "ale": ALE})
    curate(tmp_path, candidates, "--class2-library", write(tmp_path / "dna.fa", {"h": helitron}))
    assert [(row["id"], row["reasons"]) for row in table(tmp_path / "rejected.tsv")] == [("host", "nested_class_II")]


@pytest.fixture
def corpus():
    if not (SHARED / "data/classify").exists():
        pytest.skip("the shared data is missing; set SALTUS_SHARED")
    return SHARED / "data/classify"


@pytest.mark.parametrize("source", ["hmm", "gydb", "rexdb"])
def test_a_users_profiles_decide_the_lineage(corpus, tmp_path, source):
    """With two names exchanged in the file, the calls must change too."""
    name = "lineages/rexdb_viridiplantae_v3.0_rebuilt.hmm.gz" if source == "hmm" else "domains/gydb_rexdb_cores.faa.gz"
    exchange = {"ale": "Ivana", "retrofit": "Ivana", "ivana": "Ale", "oryco": "Ale"}
    text = gzip.decompress((corpus / name).read_bytes()).decode()
    text = re.sub(r"(?i)\b(ale|retrofit|ivana|oryco)\b", lambda m: exchange[m[1].lower()], text)
    options = ["--profiles", tmp_path / "profiles"]
    if source == "rexdb":
        entries = re.findall(r">\S*?(Ty\d-\w+?)__(REXdb_ID\d+)\S*\+(\S+)\n([^>]*)", text)
        text = "".join(f">{domain}__{key}\n{peptide}" for domain, key, _, peptide in entries)
        (tmp_path / "classes").write_text("".join(f"{key}\tClass_I\tLTR\t{label}\n" for _, key, label, _ in entries))
        options += ["--profile-labels", tmp_path / "classes"]
    (tmp_path / "profiles").write_text(text)
    curate(tmp_path, write(tmp_path / "in.fa", {"a": ALE, "t": TEKAY}), *options)
    assert [row["path"].split("/")[3] for row in table(tmp_path / "kept.tsv")] == ["Ivana", "Tekay"]


def test_classify_gives_lineages_to_plants_only(corpus, tmp_path):
    flies = [(name, text.decode()) for name, text in read_fasta(corpus / "libraries/drosophila_bergman.fa.gz")]
    entries = {
        name: ltr_element(name, 6000)[0] for name in ("Copia/Angela", "Copia/Bianca", "Copia/Ikeros", "Gypsy/Galadriel")
    }
    saltus("classify", write(tmp_path / "in.fa", entries | dict(flies)), "--threshold", 0, "--outdir", tmp_path)
    paths = [row["path"] for row in table(tmp_path / "classification.tsv")]
    assert paths[:4] == [f"ClassI/LTR/{name}" for name in entries]
    assert paths.count("ClassI/LTR/Gypsy") > 20 and max(path.count("/") for path in paths[4:]) == 2
    assert ">Copia/Angela#LTR/Copia\n" in (tmp_path / "classified.fa").read_text()


@pytest.mark.parametrize(
    ("internal", "ltr"),
    [
        ("Copia-1_AT-I", "Copia-1_AT-LTR"),
        ("ATCOPIA4I", "ATCOPIA4LTR"),
        ("Os0008_INT", "Os0008_LTR"),
        ("MER41-int", "MER41"),
        ("Chr1:501..4500_INT", "Chr1:100..500_LTR"),
        ("Chr1:501..4500_INT", "Chr1:4501..4900_LTR"),
    ],
)
def test_split_entries_find_each_other(internal, ltr):
    pairs = pair_parts(["TE_1_LTR", "TE_2_INT", "Chr2:100..500_LTR", "DM_I", ltr, internal])
    assert {name: partner for name, (partner, _) in pairs.items()} == {internal: ltr}


@given(st.integers(100, 1500), st.integers(1600, 5000), st.integers(0, 99))
def test_ltrs_are_found_where_they_were_put(ltr_length, inside, seed):
    make = random_dna(seed)
    ltr, internal = make(ltr_length), make(inside)
    end, start = find_ltrs((ltr + internal + mutated(ltr, 0.05, seed)).encode())
    assert abs(end - ltr_length) <= 3 and abs(start - ltr_length - inside) <= 3
    assert find_ltrs((ltr + internal).encode()) is None


def test_families_are_recovered_and_consensuses_are_their_ancestors():
    rng = random.Random(1)
    first = dna(5000)
    ancestors = [first, mutated(first, 0.2, 0), first[:4400], dna(5000)]
    copies = [mutated(a, 0.03, 9 * n + k, indels=8).encode() for n, a in enumerate(ancestors) for k in range(7)]
    order = rng.sample(range(28), 28)
    families = find_families([copies[row] for row in order])
    assert sorted(sorted(order[row] for row in family) for family in families) == np.arange(28).reshape(4, 7).tolist()
    for number, ancestor in enumerate(ancestors):
        assert (
            edlib.align(family_consensus(copies[7 * number : 7 * number + 7]), ancestor.encode())["editDistance"] < 10
        )


def test_a_column_that_one_sequence_holds_is_dropped():
    left, right = b"ACGTTGCATGCCGATAGGCT", b"TTGACCAGTAGGCATCGAAC"
    assert majority_consensus(left + b"GGG" + right, [left + b"GGG" + right, left + right], whole=True) == left + right


def test_the_tests_of_differences_match_a_worked_example():
    result = differences({"a": [1, 2, 3], "b": [4, 5, 6], "c": [7, 8, 9]})
    assert result["kruskal_wallis"] == pytest.approx({"statistic": 7.2, "p": np.exp(-3.6)})
    # Two of the twenty orders of six values are as extreme, and there are three pairs.
    assert [pair["p_bonferroni"] for pair in result["pairs"]] == pytest.approx([0.3] * 3)


def test_a_set_with_shuffled_labels_is_told_from_a_true_one(tmp_path):
    true = labelled_families(tmp_path / "true.fa", ["LTR/Copia/Ale", "LTR/Gypsy/Tat"], families=24)
    records = list(read_fasta(true))
    write(tmp_path / "noise.fa", {f"{n}#{records[-(n % 2)][0].partition('#')[2]}": dna(500) for n in range(40)})
    assert saltus("compare-datasets", true, tmp_path / "noise.fa", "--outdir", tmp_path).returncode == 0
    result = json.loads((tmp_path / "comparison.json").read_text())
    assert set(result["classes"].values()) == {20} and len(table(tmp_path / "f1.tsv")) == 2 * 8 * 10
    assert result["mean_f1"][str(true)] > 0.8 and result["pairs"][0]["p_bonferroni"] < 0.001
