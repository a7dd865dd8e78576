"""Alignments as other aligners spell them give the same evidence. Those that would give wrong calls are refused."""

import re

import pytest
from conftest import call, records, saltus
from drawn import CONTIGS, pair, pairs, record, scanned, write_bam, write_reference
from handmade import random_dna, sequence

from saltus.errors import InputError
from saltus.evidence.remarks import remark_on_reads

BASES, BACKGROUND = CONTIGS["one"], pairs("one", 3000) + pairs("two", 1500)


def edited(lines, **changes):
    """Each change is a function of one field of SAM."""
    columns = {"flag": 1, "bases": 9}
    rows = [line.split("\t") for line in lines]
    for name, change in changes.items():
        for row in rows:
            row[columns[name]] = change(row[columns[name]])
    return ["\t".join(row) for row in rows]


def links(tmp_path, lines):
    evidence = scanned(write_bam(tmp_path / "r.bam", BACKGROUND + lines))
    found = evidence.links(0, evidence.axis.size)
    return sorted(zip(found.junction.tolist(), found.target.tolist(), found.sequence.tolist(), strict=True))


def split_read(flag):
    bases = BASES[5000:5060] + CONTIGS["two"][900:940]
    return [
        record("split", 0, "one", 5000, "60M40S", bases, tags=["SA:Z:two,901,+,60S40M,60,0;"]),
        record("split", flag, "two", 900, "60H40M", bases[60:], tags=["SA:Z:one,5001,+,60M40S,60,0;"]),
    ]


def test_the_split_reads_of_bwa_mem_m_count(tmp_path):
    as_supplementary = links(tmp_path, split_read(2048))
    assert links(tmp_path, split_read(256)) == as_supplementary != links(tmp_path, split_read(2048)[:1])


def test_far_mates_are_discordant_though_their_tlen_is_zero(tmp_path):
    with_tlen = links(tmp_path, pair("far", "one", 9000, 5000))
    assert links(tmp_path, pair("far", "one", 9000, 5000, tlen=0)) == with_tlen != links(tmp_path, [])


def test_equals_signs_are_the_references_bases(tmp_path):
    far = pair("far", "one", 9000, 5000)
    assert links(tmp_path, edited(far, bases=lambda bases: "=" * len(bases))) == links(tmp_path, far)


def twins(count=1500):
    reads = [(f"t{n}", 20 * n, BASES[20 * n : 20 * n + 100]) for n in range(count)]
    return [record(name, flag, "one", at, "100M", bases, at) for name, at, bases in reads for flag in (65, 129)]


@pytest.mark.parametrize(
    ("lines", "contigs", "cause"),
    [
        (edited(BACKGROUND, bases=lambda bases: bases.replace("C", "T")), CONTIGS, "bisulfite"),
        (twins(), CONTIGS, "both R1 and R2"),
        (pairs("one", 3000, 3500, 100, flags=(81, 161)), CONTIGS, "mate-pair"),
        (BACKGROUND, CONTIGS | {"two": random_dna("other")(20_000)}, "on two from base .* do not match"),
        (BACKGROUND, CONTIGS | {"one": BASES[:9000] + "N" * 6000 + BASES[15_000:]}, "given.fa has N .* hard-masked"),
    ],
    ids=["bisulfite", "R1 as R2", "mate pairs", "another second contig", "masked after alignment"],
)
def test_reads_that_would_give_wrong_calls_are_refused(tmp_path, lines, contigs, cause):
    with pytest.raises(InputError, match=cause):
        scanned(write_bam(tmp_path / "r.bam", lines), contigs=contigs)


def test_end_to_end_alignment_gets_a_remark(tmp_path):
    far = [line for n in range(40) for line in pair(f"far{n}", "one", 100 * n, 9000)]
    clipped = [record(f"c{n}", 0, "one", 50 * n, "70M30S", BASES[50 * n :][:70] + "ACT" * 10) for n in range(9)]
    for lines, remarks in ((far, 1), (far + clipped, 0)):
        summary = scanned(write_bam(tmp_path / "r.bam", BACKGROUND + lines)).summary
        assert sum("end-to-end" in remark for remark in remark_on_reads(summary)) == remarks


@pytest.mark.parametrize(("ploidy", "status"), [("2", 1), ("pool", 0)])
def test_a_file_of_two_individuals_is_refused_unless_it_is_a_pool(tmp_path, ploidy, status):
    write_bam(tmp_path / "r.bam", BACKGROUND + pairs("one", 999, group="b"), {"a": "mother", "b": "child"})
    (tmp_path / "samples.csv").write_text(f"sample,bam,ploidy\nmother,r.bam,{ploidy}\n")
    reference = write_reference(tmp_path / "r.fa")
    result = saltus("cohort", tmp_path / "samples.csv", "--reference", reference, "--outdir", tmp_path / "out")
    assert result.returncode == status
    assert bool(re.search("r.bam holds the samples child, mother.*samtools split", result.stderr)) == bool(status)


@pytest.mark.parametrize("gaps", [2, 8])
def test_nothing_is_called_at_a_gap_and_a_masked_reference_is_refused(tmp_path, gaps):
    dna = random_dna(3)
    element, flanks = dna(900), [dna(3000) for _ in range(gaps + 1)]
    sequence(tmp_path, ("N" * 900).join(flanks), [element.join(flanks)])
    (tmp_path / "library.fa").write_text(f">element\n{element}\n")
    result = call(tmp_path, tmp_path / "out")
    if gaps == 2:
        assert records(tmp_path / "out/s.vcf.gz") == []
    else:
        assert result.returncode == 1 and "reference.fa is hard-masked" in result.stderr


def test_a_library_of_another_species_gets_a_remark(sample, tmp_path):
    (tmp_path / "library.fa").write_text(f">alien\n{random_dna('alien')(3000)}\n")
    result = call(sample, tmp_path / "out", "--method", "library", library=tmp_path / "library.fa")
    assert result.returncode == 0 and "The library matches nothing in this sample" in result.stderr
