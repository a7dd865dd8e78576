"""The free method on events with known coordinates, and both methods together."""

import random

import pysam
import pytest
from conftest import call, records
from handmade import random_dna, reverse_complement, sequence

dna = random_dna(seed=8)
FLANKS = ["A" + dna(4996) + "TTT" for _ in range(9)]
SOURCE, NOVEL, TINY = ("C" + dna(length - 2) + "C" for length in (2000, 70, 30))
ELEMENT, CARRIED, TAIL = "C" + dna(1498) + "C", "C" + dna(298) + "C", "A" * 20
TSD = "TGGATTCG"
SITES = [5000 + 5008 * number for number in range(5)]
SOURCE_AT = SITES[-1] + 5008
CARRIED_AT = SOURCE_AT + 2000 + 5000 + 1500 + 20
REST = FLANKS[5] + SOURCE + FLANKS[6] + ELEMENT + TAIL + CARRIED + FLANKS[7] + ELEMENT + TAIL + FLANKS[8]
REFERENCE = "".join(flank + TSD for flank in FLANKS[:5]) + REST
INSERTED = [reverse_complement(SOURCE), SOURCE[300:640], NOVEL, "G" + ELEMENT[601:] + TAIL + CARRIED + TAIL, TINY]


def haplotype(carried):
    sites = (TSD + insertion + TSD if number in carried else TSD for number, insertion in enumerate(INSERTED))
    return "".join(flank + site for flank, site in zip(FLANKS, sites, strict=False)) + REST


HAPLOTYPES = [haplotype({0, 1, 2, 3, 4}), haplotype({1, 2, 3, 4})]


def passing(folder, outdir, *options, library=None):
    result = call(folder, outdir, *options, library=library)
    assert result.returncode == 0, result.stderr
    rows = [row for row in records(outdir / "s.vcf.gz") if row[6] == "PASS"]
    return [
        dict(f.partition("=")[::2] for f in row[7].split(";"))
        | {"POS": int(row[1]), "ALT": row[4], "ID": row[2], "GT": row[9][:3], "AF": row[9].split(":")[-1]}
        for row in rows
    ]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return sequence(tmp_path_factory.mktemp("free"), REFERENCE, HAPLOTYPES)


@pytest.fixture(scope="module")
def calls(folder):
    return passing(folder, folder / "out")


def test_sites_and_genotypes_and_no_call_for_a_small_indel(calls):
    assert [(c["POS"], c["ALT"], c["GT"]) for c in calls] == [
        (at, "<INS>", gt) for at, gt in zip(SITES, ["0/1", "1/1", "1/1", "1/1"], strict=False)
    ]
    assert all(c["METHODS"] == "free" and "MEINFO" not in c for c in calls)


def test_a_long_insertion_has_its_nearby_source_and_both_ends(calls):
    assert (calls[0]["SOURCE"], calls[0]["SVLEN"], calls[0]["TSD"]) == (
        f"chr1,{SOURCE_AT + 1},{SOURCE_AT + 2000},-",
        "2008",
        TSD,
    )
    left, right = calls[0]["LEFT_SVINSSEQ"], calls[0]["RIGHT_SVINSSEQ"]
    assert (TSD + INSERTED[0]).startswith(left) and INSERTED[0].endswith(right) and min(len(left), len(right)) > 150


def test_short_insertions_are_assembled_whole_with_or_without_a_source(calls, folder):
    assert [(c["SVINSSEQ"], int(c["SVLEN"])) for c in calls[1:3]] == [(TSD + INSERTED[1], 348), (TSD + NOVEL, 78)]
    assert "SOURCE" not in calls[2]
    assert calls[2]["AF"] == "1"  # though many pairs reach across all 70 bases
    fasta = {record.name: record.sequence for record in pysam.FastxFile(str(folder / "out/s.insertions.fa"))}
    assert (fasta[calls[2]["ID"]], fasta[calls[0]["ID"] + ".left"]) == (TSD + NOVEL, calls[0]["LEFT_SVINSSEQ"])


def test_only_the_transduction_is_reported_as_one(calls):
    assert ["TRANSDUCTION" in c for c in calls] == [False, False, False, True]
    contig, first, last, strand = calls[3]["TRANSDUCTION"].split(",")
    assert (contig, strand) == ("chr1", "+")
    assert (int(first), int(last)) == pytest.approx((CARRIED_AT + 1, CARRIED_AT + 300), abs=3)


def test_both_methods_give_each_event_once(folder, tmp_path):
    (tmp_path / "library.fa").write_text(f">line\n{ELEMENT}\n")
    calls = passing(folder, tmp_path, library=tmp_path / "library.fa")
    assert [(c["POS"], c["METHODS"]) for c in calls] == list(zip(SITES, ["free"] * 3 + ["library,free"], strict=False))
    assert (
        calls[3]["ALT"] == "<INS:ME>"
        and calls[3]["MEINFO"].startswith(("line,601,", "line,602,"))
        and "TRANSDUCTION" in calls[3]
    )


@pytest.mark.parametrize(("depth", "insert"), [(8, 400), (30, 170)], ids=["low depth", "overlapping mates"])
def test_harder_libraries(tmp_path, depth, insert):
    sequence(tmp_path, REFERENCE, [HAPLOTYPES[0]] * 2, depth, insert)
    found = [c["POS"] for c in passing(tmp_path, tmp_path / "out")]
    assert all(any(abs(at - site) <= 10 for at in found) for site in (SITES[0], SITES[1], SITES[3]))
    assert all(any(abs(at - site) <= 10 for site in SITES) for at in found)


def test_a_pile_on_a_satellite_leaves_the_other_calls_alone(calls, tmp_path):
    rng, unit = random.Random(3), dna(171)
    array = "".join("".join(rng.choice("ACGT") if rng.random() < 0.04 else base for base in unit) for _ in range(300))
    places = [rng.randrange(len(array) - 125) for _ in range(100_000)]
    pile = [(array[a : a + 125], array[b : b + 125]) for a, b in zip(places[::2], places[1::2], strict=True)]
    sequence(tmp_path, REFERENCE + unit * 3 + dna(3000), HAPLOTYPES, extra_pairs=pile)
    assert [c["POS"] for c in passing(tmp_path, tmp_path / "out")] == [c["POS"] for c in calls]


def test_a_method_that_needs_a_library_says_so(folder, tmp_path):
    assert "needs a TE library" in call(folder, tmp_path, "--method", "both", library=None).stderr
    assert "agreement must be from 0 to 1" in call(folder, tmp_path, "--agreement", 40, library=None).stderr
