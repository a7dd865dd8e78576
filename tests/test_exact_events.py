"""The library method on events with known coordinates."""

import pysam
import pytest
from conftest import call, records
from handmade import random_dna, reverse_complement, sequence

dna = random_dna(seed=5)
FAMILY = "Ty;1,=x|y"
# Ends that differ from the flanks beside them leave only one way to write each event.
LONG, SHORT = "C" + dna(1798) + "CC" + dna(1198) + "C", "C" + dna(398) + "C"
FLANKS = ["A" + dna(5998) + "A" for _ in range(5)]
REFERENCE = FLANKS[0] + "ATTAGCA" + FLANKS[1] + "TTGACCGTAT" + FLANKS[2] + LONG + FLANKS[3] + SHORT + FLANKS[4]


def haplotype(second):
    first = "ATTAGCA" + LONG + "ATTAGCA"
    truncated = "TTGACCGTAT" + reverse_complement(LONG[1800:]) + "TTGACCGTAT" if second else "TTGACCGTAT"
    return FLANKS[0] + first + FLANKS[1] + truncated + FLANKS[2] + FLANKS[3] + ("" if second else SHORT) + FLANKS[4]


def sequence_and_call(folder, haplotypes):
    sequence(folder, REFERENCE, haplotypes)
    (folder / "library.fa").write_text(f">{FAMILY}#LTR/Copia\n{LONG}\n>mite\n{SHORT}\n")
    result = call(folder, folder / "out")
    assert result.returncode == 0, result.stderr
    return folder / "out"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return sequence_and_call(tmp_path_factory.mktemp("exact"), [haplotype(False), haplotype(True)])


def passing(results):
    return [row for row in records(results / "s.vcf.gz") if row[6] == "PASS"]


def test_vcf_gives_each_event_to_the_base(results):
    rows = passing(results)
    assert [(row[1], row[3], row[4], row[6], row[9][:3]) for row in rows] == [
        ("6000", "A", "<INS:ME>", "PASS", "1/1"),
        ("12007", "A", "<INS:ME>", "PASS", "0/1"),
        ("18017", "A", "<DEL:ME>", "PASS", "1/1"),
        ("27017", "A", "<DEL:ME>", "PASS", "0/1"),
    ]
    name = "Ty%3B1%2C%3Dx%7Cy"
    assert [row[7].partition(";METHODS=")[0] for row in rows] == [
        f"SVTYPE=INS;END=6000;SVLEN=3007;MEINFO={name},1,3000,+;CIPOS=0,7;TSD=ATTAGCA",
        f"SVTYPE=INS;END=12007;SVLEN=1210;MEINFO={name},1801,3000,-;STRUCTURE=truncated;CIPOS=0,10;TSD=TTGACCGTAT",
        f"SVTYPE=DEL;END=21017;SVLEN=-3000;MEINFO={name},.,.,+;CIPOS=0,0",
        "SVTYPE=DEL;END=27417;SVLEN=-400;MEINFO=mite,.,.,+;CIPOS=0,0",
    ]


def test_allele_fractions_follow_the_genotypes(results):
    fractions = [float(row[9].split(":")[-1]) for row in passing(results)]
    assert fractions == pytest.approx([1, 0.5, 1, 0.5], abs=0.17)


def test_a_fragment_supports_a_missing_copy_once(results):
    junction = FLANKS[2][-200:] + FLANKS[3][:200]
    across = 0
    for pair in zip(*(pysam.FastxFile(str(results.parent / f"{mate}.fq")) for mate in (0, 1)), strict=True):
        own = haplotype(second=int(pair[0].name[1:]) % 2)
        starts = [max(own.find(read.sequence), own.find(reverse_complement(read.sequence))) for read in pair]
        across += min(starts) < own.find(junction) + 200 < max(starts) + 125
    supporting = int(passing(results)[2][9].split(":")[3].split(",")[1])
    assert 0.7 * across <= supporting <= across


def test_bed_lists_what_the_sample_has(results):
    name = "Ty%3B1%2C%3Dx%7Cy"
    assert (results / "s.bed").read_text().splitlines() == [
        'track name="s_saltus" description="s_saltus"',
        f"chr1\t6000\t6007\t{name}|non-reference|1|s|saltus|sr|1\t0\t+",
        f"chr1\t12007\t12017\t{name}|non-reference|0.5|s|saltus|sr|2\t0\t-",
        "chr1\t27017\t27417\tmite|reference|0.5|s|saltus|nonab|3\t0\t+",
    ]


def test_a_sample_without_events_gives_a_valid_empty_vcf(tmp_path):
    with pysam.VariantFile(str(sequence_and_call(tmp_path, [REFERENCE, REFERENCE]) / "s.vcf.gz")) as vcf:
        assert list(vcf.header.samples) == ["s"]
        assert list(vcf.fetch("chr1")) == []
