"""Variants that are no transposition get a filter that says what they are."""

from dataclasses import replace

import pytest
from conftest import call, records
from handmade import ALU, mutated, random_dna, reverse_complement, sequence, with_events

from saltus.events.lookalikes import lengthens_tandem_repeat, without_rearrangements
from saltus.events.verdicts import Candidate
from saltus.evidence.axis import Axis
from saltus.evidence.genome import Genome
from saltus.formats.fasta import prepare_reference
from saltus.variant import Allele, Call, Interval

dna = random_dna("lookalikes")
UNIT, LTR = dna(31), dna(300)


def site(contig, position, source, span):
    return Candidate(Call(Allele(contig, position, position, source=Interval(*source))), 10, source_span=span)


@pytest.mark.parametrize(
    ("sites", "expected"),
    [
        pytest.param(
            [site("a", 5000, ("a", 45_000, 45_300, -1), 0)], ["Rearrangement"], id="an inversion's breakpoint"
        ),
        pytest.param(
            [site("a", 5000, ("b", 800, 1100, 1), -4), site("b", 800, ("a", 4700, 5000, 1), -4)],
            ["Rearrangement"] * 2,
            id="a reciprocal translocation",
        ),
        pytest.param([site("a", 5000, ("a", 4600, 5000, 1), 400)], ["Rearrangement"], id="a tandem duplication"),
        pytest.param([site("a", 5000, ("a", 9000, 9400, -1), 400)], ["PASS"], id="an inverted copy from nearby"),
        pytest.param([site("a", 5000, ("b", 800, 1100, 1), 0)], ["PASS"], id="a copy from a tandem array"),
        pytest.param(
            [site("a", 5000, ("b", 800, 1000, 1), 200), site("b", 900, ("a", 4700, 5000, 1), -8)],
            ["PASS", "Rearrangement"],
            id="a short copy, and its echo at the source",
        ),
    ],
)
def test_rearrangements_are_told_by_where_the_two_sides_lead(sites, expected):
    assert [own.call.filter for own in without_rearrangements(sites)] == expected


def test_an_insertion_lengthens_a_tandem_repeat_only_if_the_site_has_its_unit(tmp_path):
    bases = dna(500) + UNIT + dna(500) + "CA" * 10 + dna(500) + LTR + dna(500)
    (tmp_path / "given.fa").write_text(f">a\n{bases}\n")
    genome = Genome(prepare_reference(tmp_path / "given.fa", tmp_path / "genome.fa"), Axis({"a": len(bases)}))
    minisatellite = Allele("a", 500, 500, sequence=mutated(UNIT * 9, 0.02, seed=1))
    expected = {
        minisatellite: True,
        Allele("a", 500, 500, left_sequence=UNIT * 4, right_sequence=UNIT * 3): True,
        Allele("a", 1031, 1031, sequence="CA" * 40): True,
        replace(minisatellite, start=200, end=200): False,
        Allele("a", 500, 500, left_sequence=UNIT * 4, right_sequence=ALU): False,
        Allele("a", 1600, 1600, left_sequence=LTR, right_sequence=LTR): False,
        Allele("a", 500, 500): False,
    }
    assert {allele: lengthens_tandem_repeat(allele, genome) for allele in expected} == expected


def test_only_the_transposition_passes_beside_a_long_inversion_and_a_longer_minisatellite(tmp_path):
    reference = dna(40_000) + UNIT + dna(9000)
    carrier = reference[:8000] + reverse_complement(reference[8000:30_000]) + reference[30_000:]
    carrier = with_events(carrier.replace(UNIT, UNIT * 7), [(4000, reference[45_000:45_700])])
    sequence(tmp_path, reference, [carrier, reference], depth=40)
    assert call(tmp_path, tmp_path / "out", library=None).returncode == 0
    passing = [int(row[1]) for row in records(tmp_path / "out/s.vcf.gz") if row[6] == "PASS"]
    assert passing == [pytest.approx(4000, abs=3)]
