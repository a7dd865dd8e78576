import gzip
import json
import random
import shutil
import subprocess

import pysam
import pytest
from conftest import call, need_tool, records, saltus


def evaluate(vcf, sample):
    return json.loads(saltus("evaluate", vcf, sample / "truth.tsv").stdout)


def test_calls_match_the_simulated_truth(called, sample):
    scores = evaluate(called / "s1.vcf.gz", sample)
    assert 45 <= scores["insertions"]["events"] <= 50
    assert scores["insertions"]["f1"] >= 0.95
    assert scores["insertions"]["genotypes_right"] >= 0.95
    assert scores["insertions"]["within_5bp"] >= 0.9
    assert scores["transpositions"]["f1"] >= 0.93
    assert scores["absences"]["f1"] >= 0.85
    assert sorted(path.name for path in called.iterdir()) == [
        "s1.bed",
        "s1.insertions.fa",
        "s1.vcf.gz",
        "s1.vcf.gz.tbi",
    ]


def test_a_given_annotation_is_used(sample, tmp_path):
    rows = (sample / "reference_tes.bed").read_text().splitlines(keepends=True)
    (tmp_path / "tes.bed").write_text("".join(row for row in rows if row.startswith("contig1")))
    call(sample, tmp_path, "--annotation", tmp_path / "tes.bed")
    absences = [row for row in records(tmp_path / "s1.vcf.gz") if row[4] == "<DEL:ME>"]
    assert {row[0] for row in absences} == {"contig1"}


def test_bcftools_reads_the_vcf_without_complaint(called):
    need_tool("bcftools")
    view = subprocess.run(
        ["bcftools", "view", "-H", "-r", "contig2", called / "s1.vcf.gz"], capture_output=True, text=True
    )
    rows = records(called / "s1.vcf.gz")
    assert view.stderr == ""
    assert len(view.stdout.splitlines()) == sum(row[0] == "contig2" for row in rows) > 0
    assert len({row[2] for row in rows}) == len(rows)


@pytest.mark.parametrize("threads", [1, 3])
def test_threads_do_not_change_the_result(called, sample, tmp_path, threads):
    call(sample, tmp_path, "--threads", threads)
    assert records(tmp_path / "s1.vcf.gz") == records(called / "s1.vcf.gz")


def test_cram_with_a_gzipped_soft_masked_reference_gives_the_same_calls(called, sample, tmp_path):
    inputs = tmp_path / "inputs"
    inputs.mkdir()
    shutil.copy(sample / "reference.fa", tmp_path)
    pysam.view(
        "-C",
        "-T",
        str(tmp_path / "reference.fa"),
        "-o",
        str(inputs / "r.cram"),
        str(sample / "reads.bam"),
        catch_stdout=False,
    )
    (tmp_path / "reference.fa").unlink()
    (inputs / "r.fa.gz").write_bytes(
        gzip.compress((sample / "reference.fa").read_bytes().lower().replace(b"\n", b"\r\n"), 1)
    )
    result = call(sample, tmp_path / "out", bam=inputs / "r.cram", reference=inputs / "r.fa.gz")
    assert result.returncode == 0, result.stderr
    assert [row[:5] + row[6:8] for row in records(tmp_path / "out" / "s1.vcf.gz")] == [
        row[:5] + row[6:8] for row in records(called / "s1.vcf.gz")
    ]
    assert sorted(path.name for path in inputs.iterdir()) == ["r.cram", "r.fa.gz"]


def test_name_sorted_alignments_give_the_same_calls(called, sample, tmp_path):
    pysam.sort("-n", "-u", "-o", str(tmp_path / "names.bam"), str(sample / "reads.bam"))
    call(sample, tmp_path, bam=tmp_path / "names.bam")
    assert records(tmp_path / "s1.vcf.gz") == records(called / "s1.vcf.gz")


def truncated(data):
    return data[: len(data) // 2]


def truncated_with_an_end_marker(data):
    return data[:1_000_000] + data[-28:]


def corrupted(data):
    return data[:900_000] + bytes(50) + data[900_050:]


def other_bases(data):
    lines = data.split(b"\n")
    return b"\n".join(
        line if line.startswith(b">") else bytes(random.Random(1).sample(line, len(line))) for line in lines
    )


@pytest.mark.parametrize(
    ("option", "source", "damage", "cause"),
    [
        ("bam", "reads.bam", truncated, "truncated"),
        ("bam", "reads.bam", truncated_with_an_end_marker, "truncated"),
        ("bam", "reads.bam", corrupted, "damaged"),
        ("bam", "library.fa", bytes, "not BAM or CRAM"),
        ("bam", "reads.bam", None, "does not exist"),
        ("reference", "reference.fa", None, "does not exist"),
        (
            "reference",
            "reference.fa",
            lambda data: data.replace(b">contig", b">chr"),
            "contig1, which the reference lacks",
        ),
        ("reference", "reference.fa", lambda data: data + b"ACGT\n", "bases in contig5"),
        ("reference", "reference.fa", other_bases, "of aligned bases match the reference"),
        ("library", "library.fa", lambda data: b"", "holds no TE sequence"),
        ("library", "library.fa", lambda data: gzip.compress(data)[:3000], "cannot be read"),
        ("library", "library.fa", None, "does not exist"),
    ],
)
def test_bad_input_gets_a_clear_error_and_no_result(sample, tmp_path, option, source, damage, cause):
    bad = tmp_path / "bad"
    if damage:
        bad.write_bytes(damage((sample / source).read_bytes()))
    result = call(sample, tmp_path / "out", **{option: bad})
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    assert cause in result.stderr
    assert str(bad) in result.stderr or "reads.bam" in result.stderr.splitlines()[-1]
    assert list(tmp_path.glob("out/*")) == list(tmp_path.glob("out/.*")) == []


def test_an_input_is_never_overwritten(sample, tmp_path):
    annotation = shutil.copy(sample / "reference_tes.bed", tmp_path / "s1.bed")
    result = call(sample, tmp_path, "--annotation", annotation)
    assert "would overwrite the input" in result.stderr
    assert annotation.read_bytes() == (sample / "reference_tes.bed").read_bytes()
