"""What calls say of their alleles, on samples that are built base by base."""

import pytest
from conftest import call, call_cohort, records
from handmade import ALU, mutated, random_dna, reverse_complement, sequence, with_events

from saltus.alleles.pieces import Piece
from saltus.alleles.resolve import Resolver
from saltus.evidence.axis import Axis
from saltus.evidence.genome import Genome
from saltus.evidence.tables import LEFT, RIGHT
from saltus.formats.fasta import prepare_reference
from saltus.formats.library import Entry
from saltus.library.reference import Reference
from saltus.variant import Allele

dna = random_dna(seed=31)
TSD = 8  # as `with_events` duplicates


def element(length):
    return "TG" + dna(length - 4) + "CA"


LTR, INSIDE, LONG_LTR, LONG_INSIDE = element(300), dna(4000), element(1500), dna(3000)
WHOLE, LONG_WHOLE, LINE, TIR = LTR + INSIDE + LTR, LONG_LTR + LONG_INSIDE + LONG_LTR, element(5000), element(2500)
TAIL = "A" * 25
LIBRARY = {"ltr#LTR/Copia": WHOLE, "long#LTR/Gypsy": LONG_WHOLE, "line#LINE/L1": LINE, "tir#DNA/hAT": TIR}


def parsed(row):
    info = dict(field.partition("=")[::2] for field in row[7].split(";"))
    cells = [dict(zip(row[8].split(":"), cell.split(":"), strict=True)) for cell in row[9:]]
    numbers = {"POS": int(row[1]), "SVLEN": int(info["SVLEN"])}
    return info | numbers | {"ALT": row[4], "GT": [cell["GT"] for cell in cells], "cells": cells}


def write_library(folder, library):
    (folder / "library.fa").write_text("".join(f">{name}\n{bases}\n" for name, bases in library.items()))


def passing(folder, reference, haplotypes, library=LIBRARY, *options, depth=30):
    sequence(folder, reference, haplotypes, depth)
    write_library(folder, library or {})
    result = call(folder, folder / "out", *options, library="library.fa" if library else None)
    assert result.returncode == 0, result.stderr
    return [parsed(row) for row in records(folder / "out/s.vcf.gz") if row[6] == "PASS"]


def at(calls, place):
    (found,) = [own for own in calls if abs(own["POS"] - place) <= 12]
    return found


def bounds(own):
    return [int(number) for number in own["MEINFO"].split(",")[1:3]]


SHAPES = {
    "whole": WHOLE,
    "whole, reversed": reverse_complement(WHOLE),
    "solo": LTR,
    "long LTRs": LONG_WHOLE,
    "truncated": LINE[3200:] + TAIL,
    "internal deletion": TIR[:200] + TIR[-900:],
    "inverted": reverse_complement(LINE[2800:3000]) + LINE[3000:] + TAIL,
    "diverged": mutated(WHOLE, 0.05, seed=2, indels=4),
}
PLACES = {name: 4000 * number for number, name in enumerate(SHAPES, 1)}
HOST = dna(4000 * (len(SHAPES) + 1))


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    haplotype = with_events(HOST, [(PLACES[name], bases) for name, bases in SHAPES.items()])
    calls = passing(tmp_path_factory.mktemp("shapes"), HOST, [haplotype])
    assert len(calls) == len(SHAPES)
    return {name: at(calls, place) for name, place in PLACES.items()}


@pytest.mark.parametrize("name", SHAPES)
def test_the_length_is_right_and_the_sequences_are_the_samples(shapes, name):
    own, place = shapes[name], PLACES[name]
    assert own["SVLEN"] == pytest.approx(len(SHAPES[name]) + TSD, abs=20 if name == "diverged" else 0)
    inserted = with_events(HOST, [(place, SHAPES[name])])[own["POS"] :][: len(SHAPES[name]) + TSD]
    assert own.get("SVINSSEQ", inserted) == inserted
    assert inserted.startswith(own.get("LEFT_SVINSSEQ", "")) and inserted.endswith(own.get("RIGHT_SVINSSEQ", ""))
    assert ("SVINSSEQ" in own) == (name == "solo")


def test_an_ltr_element_is_solo_whole_or_undecided(shapes):
    names = ("whole", "whole, reversed", "solo", "long LTRs", "truncated")
    assert [shapes[name].get("LTR") for name in names] == ["whole", "whole", "solo", "undecided", None]
    assert bounds(shapes["solo"]) == pytest.approx([1, len(LTR)], abs=3)
    assert bounds(shapes["whole"]) == pytest.approx([1, len(WHOLE)], abs=3)
    assert "CILEN" not in shapes["whole"]
    shortest = shapes["long LTRs"]["SVLEN"] + int(shapes["long LTRs"]["CILEN"].split(",")[0])
    assert shortest == len(LONG_LTR) + TSD


@pytest.mark.parametrize(
    ("name", "structure", "parts"),
    [
        ("truncated", "truncated", []),
        ("internal deletion", "internal_deletion", [(1, 200, "+"), (1601, 2500, "+")]),
        ("inverted", "truncated,inverted", [(2801, 3000, "-"), (3001, 5000, "+")]),
    ],
)
def test_the_structure_and_its_parts(shapes, name, structure, parts):
    own = shapes[name]
    found = [part.replace("-", ":", 1).split(":") for part in own.get("MEPARTS", "").split(",") if part]
    assert own["STRUCTURE"] == structure and own["MEINFO"].endswith("+")
    assert [strand for *_, strand in found] == [strand for *_, strand in parts]
    assert [int(edge) for part in found for edge in part[:2]] == pytest.approx([e for p in parts for e in p[:2]], abs=4)


def test_without_a_library_a_whole_copy_in_the_reference_gives_the_length(tmp_path):
    reference = dna(12_000) + LONG_LTR + dna(3000) + mutated(LONG_WHOLE, 0.01, seed=3) + dna(3000)
    (own,) = passing(tmp_path, reference, [with_events(reference, [(5000, LONG_WHOLE)])], None)
    assert (own["SVLEN"], own["LTR"], "SVINSSEQ" in own) == (len(LONG_WHOLE) + TSD, "undecided", False)


def test_an_unknown_middle_gets_a_range_and_no_whole_sequence(tmp_path):
    ltr = element(450)
    inserted, reference = ltr + dna(4000) + ltr, dna(9000) + ltr + dna(3000)
    (own,) = passing(tmp_path, reference, [with_events(reference, [(5000, inserted)])], None)
    low, high = (own["SVLEN"] + int(offset) for offset in own["CILEN"].split(","))
    assert low <= len(inserted) <= high and "SVINSSEQ" not in own


@pytest.mark.parametrize("ltr_length", [200, 300, 360], ids=["far into the inside", "some way", "barely"])
def test_an_ltr_and_an_inside_with_unrelated_names_and_no_copy_in_the_reference(tmp_path, ltr_length):
    make = random_dna(seed=7)
    reference, ltr = make(19_000), "TG" + make(ltr_length - 4) + "CA"
    whole = ltr + INSIDE + ltr
    haplotype = with_events(reference, [(4000, whole), (9000, reverse_complement(whole)), (14_000, ltr)])
    calls = passing(tmp_path, reference, [haplotype], {"family-3#LTR/Copia": ltr, "family-8#LTR/Copia": INSIDE})
    assert [own["SVLEN"] - TSD for own in calls] == [len(whole), len(whole), len(ltr)]
    assert [(own["MEINFO"], own["LTR"]) for own in calls[:2]] == [(f"family-8,1,4000,{sign}", "whole") for sign in "+-"]


@pytest.mark.parametrize("elsewhere", [False, True], ids=["no whole copy", "a whole copy elsewhere"])
def test_a_solo_ltr_of_the_reference_that_is_whole_in_the_sample(tmp_path, elsewhere):
    make = random_dna(seed=5)
    ltr = "TG" + make(200) + "CA"
    whole = ltr + INSIDE + ltr
    before, after = make(5000), make(5000) + whole * elsewhere + make(3000)
    (own,) = passing(tmp_path, before + ltr + after, [before + whole + after], {"te#LTR": whole})
    assert own["POS"] == pytest.approx(5000, abs=3) and own["SVLEN"] == pytest.approx(len(ltr + INSIDE), rel=0.02)
    assert (own["GT"], own["LTR"], own["STRUCTURE"], "TSD" in own) == (["1/1"], "whole", "ltr_recombination", False)


@pytest.mark.parametrize("genotype", ["0/1", "1/1"])
def test_an_insertion_that_deletes_its_target_is_one_record(tmp_path, genotype):
    reference, deleted = dna(40_000), {5000: 0, 11_000: 40, 17_000: 150, 23_000: 600, 30_000: 3000}
    haplotype = reference
    for place, bases in reversed(deleted.items()):
        haplotype = haplotype[:place] + TIR + haplotype[place + bases :]
    calls = passing(tmp_path, reference, [haplotype, reference if genotype == "0/1" else haplotype])
    assert [(own["GT"], own["ALT"]) for own in calls] == [([genotype], "<INS:ME>")] * len(deleted)
    assert [own["POS"] for own in calls] == pytest.approx(list(deleted), abs=4)
    assert [int(own.get("TARGET_DEL", 0)) for own in calls] == pytest.approx(list(deleted.values()), abs=6)
    assert [own["SVLEN"] for own in calls] == pytest.approx([len(TIR)] * len(deleted), abs=6)


def test_an_insertion_at_a_circular_contigs_origin_is_one_record(tmp_path):
    plasmid = dna(7000)
    ring = with_events(plasmid, [(3, TIR)])
    calls = passing(tmp_path, plasmid, [ring + ring[:400]], LIBRARY, "--ploidy", 1, depth=50)
    assert [(own["MEINFO"].split(",")[0], own["GT"]) for own in calls] == [("tir", ["1"])]


def test_an_insertion_into_one_of_identical_copies_is_one_record(tmp_path):
    copy = element(2200)
    reference = dna(3000) + "".join(copy + dna(3000) for _ in range(3))
    haplotype = with_events(reference, [(4100, TIR)])
    (own,) = passing(tmp_path, reference, [haplotype], LIBRARY | {"copy": copy}, "--ploidy", 1, depth=60)
    assert own["POS"] % 5200 == pytest.approx(4100, abs=3)


def test_a_processed_pseudogene_has_its_exons_length_and_its_introns_are_no_events(tmp_path):
    exons = [dna(length) for length in (260, 230, 200, 600)]
    gene = exons[0] + dna(50) + ALU + dna(50) + exons[1] + dna(2900) + exons[2] + dna(3800) + exons[3]
    reference, message = dna(14_000) + gene + dna(4000), "".join(exons) + "A" * 35
    (own,) = passing(tmp_path, reference, [with_events(reference, [(6000, message)])], {"alu#SINE": ALU})
    assert (own["ALT"], own["STRUCTURE"]) == ("<INS>", "spliced")
    assert own["SVLEN"] == pytest.approx(len(message) + TSD, abs=15)


def test_a_longer_microsatellite_is_no_transposition(tmp_path):
    before, after = dna(5000), dna(5000)
    reference = before + "CA" * 10 + after + "CA" * 40 + dna(3000)
    assert passing(tmp_path, reference, [reference.replace(before, before + "CA" * 30)], None) == []


def test_a_reference_copy_is_listed_only_if_reads_cross_its_junctions(tmp_path):
    reference = dna(8000) + TIR + dna(8000) + TIR + dna(4000)
    passing(tmp_path, reference, [reference[:5000] + reference[13_500:]])
    rows = [line.split("\t") for line in (tmp_path / "out/s.bed").read_text().splitlines()[1:]]
    assert [(int(row[1]), int(row[2])) for row in rows] == [(18_500, 21_000)]


@pytest.fixture(scope="module")
def neighbours(tmp_path_factory):
    """Two lines with like insertions 16 bases apart, and their cross."""
    folder, reference = tmp_path_factory.mktemp("neighbours"), dna(12_000)
    one, other = with_events(reference, [(6000, LTR)]), with_events(reference, [(6016, mutated(LTR, 0.02, seed=4))])
    for name, haplotypes in {"one": [one], "other": [other], "cross": [one, other]}.items():
        (folder / name).mkdir()
        sequence(folder / name, reference, haplotypes)
    (folder / "samples.csv").write_text(
        "sample,bam\n" + "".join(f"{n},{n}/reads.bam\n" for n in ("one", "other", "cross"))
    )
    (folder / "reference.fa").write_text(f">chr1\n{reference}\n")
    write_library(folder, LIBRARY)
    return call_cohort(folder, folder / "out")


def test_two_alleles_a_few_bases_apart_stay_two(neighbours):
    joint = [parsed(row) for row in records(neighbours / "cohort/cohort.vcf.gz")]
    assert [own["GT"] for own in joint] == [["1/1", "0/0", "0/1"], ["0/0", "1/1", "0/1"]]
    alone = [parsed(row) for row in records(neighbours / "calls/cross.vcf.gz") if row[6] == "PASS"]
    assert [own["GT"] for own in alone] == [["0/1"], ["0/1"]]
    assert [own["POS"] for own in alone] == [own["POS"] for own in joint] == pytest.approx([6000, 6016], abs=3)


@pytest.mark.parametrize(
    ("side", "clip", "named"),
    [
        (LEFT, ALU[:25], ("alu", 1)),
        (RIGHT, reverse_complement(ALU[:25]), ("alu", -1)),
        (LEFT, ALU[50:75], ("", 0)),
        (RIGHT, "A" * 25, ("", 0)),
    ],
)
def test_an_insertion_that_begins_with_the_end_of_a_consensus_is_of_its_family(tmp_path, side, clip, named):
    (tmp_path / "given.fa").write_text(f">chr1\n{HOST[:2000]}\n")
    reference = Reference(prepare_reference(tmp_path / "given.fa", tmp_path / "reference.fa"), tmp_path)
    reference.annotate([Entry("alu", ALU.encode())], None, 1)
    resolver = Resolver(reference, Genome(reference.genome, Axis(reference.contigs)))
    unnamed = Allele("chr1", 1000, 1000, left_exact=side == LEFT, right_exact=side == RIGHT, uncertainty=25)
    allele = resolver.resolve(unnamed, [Piece(side, 1000, 0, clip.encode())] * 2)
    assert (allele.family, allele.strand) == named
