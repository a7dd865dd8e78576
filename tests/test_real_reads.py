"""Real Illumina reads from the shared data. Most of their truth is model-labelled."""

import csv

import pytest
from conftest import call, call_cohort, records

from saltus.align.aligner import align, build_index


def table(path):
    with path.open() as lines:
        return list(csv.DictReader(lines, delimiter="\t"))


def passing(folder, tmp_path, bam, reference="ref.fa.gz", library="library.fa.gz", method="library"):
    result = call(
        folder, tmp_path, "--sample", "real", "--method", method, bam=bam, reference=reference, library=library
    )
    assert result.returncode == 0, result.stderr
    return [row for row in records(tmp_path / "real.vcf.gz") if row[6] == "PASS"]


def matches(row, event):
    family = row[7].partition("MEINFO=")[2].split(",")[0].split(":")[0]
    return row[0] == event["#contig"] and abs(int(row[1]) - int(event["start"])) <= 50 and family == event["family"]


def found(rows, events):
    return sum(any(matches(row, event) for row in rows) for event in events)


def test_fly_insertions_and_negative_loci(detect, tmp_path):
    folder = detect / "reads_fly_loci"
    rows = passing(folder, tmp_path, "reads.bam")
    assert found(rows, table(folder / "truth.bed")) >= 15
    assert not {row[0] for row in rows} & {locus["#contig"] for locus in table(folder / "negative.bed")}


@pytest.mark.parametrize("name", ["exomeA", "exomeB", "HG002"])
def test_human_loci(detect, tmp_path, name):
    folder = detect / "reads_human_loci"
    rows = passing(folder, tmp_path, f"{name}.bam")
    assert len(rows) == found(rows, [event for event in table(folder / "truth.bed") if event["sample"] == name]) == 1


def test_alus_cut_out_of_the_reference(detect, tmp_path):
    folder = detect / "reads_human_excised"
    rows = passing(folder, tmp_path, "NA12878.bam")
    assert len(rows) == found(rows, table(folder / "truth.bed")) == 4
    assert {row[9][:3] for row in rows} == {"1/1"}


def test_the_same_reads_on_the_unedited_reference_give_no_call(detect, tmp_path):
    folder = detect / "reads_human_excised"
    build_index(folder / "ref_unedited.fa.gz", tmp_path, 1)
    align([(folder / "NA12878_R1.fq.gz", folder / "NA12878_R2.fq.gz")], tmp_path, "real", tmp_path / "r.bam", 2)
    assert passing(folder, tmp_path, tmp_path / "r.bam", "ref_unedited.fa.gz", method="both") == []


@pytest.mark.parametrize("library", ["fly_r5_2R", "human_grch37"])
def test_a_bacterium_without_insertions_gives_no_call(detect, tmp_path, library):
    rows = passing(
        detect / "reads_bacterium_is", tmp_path, "without_is.bam", library=detect / library / "library.fa.gz"
    )
    assert rows == []


@pytest.mark.parametrize(
    ("name", "bam", "count"),
    [
        ("reads_bacterium_is", "with_is", 1),
        ("reads_bacterium_is", "without_is", 0),
        ("reads_human_loci", "HG002", 1),
        ("reads_human_excised", "NA12878", 4),
    ],
)
def test_the_free_method_needs_only_clipped_reads(detect, tmp_path, name, bam, count):
    rows = passing(detect / name, tmp_path, f"{bam}.bam", library=None, method="free")
    events = [event | {"family": ""} for event in table(detect / name / "truth.bed") if event.get("sample", bam) == bam]
    assert len(rows) == found(rows, events) == count


HUMAN_LIBRARY = "human_grch37/library.fa.gz"


@pytest.mark.parametrize(("name", "cram"), [("novaseq", "NA12878.cram"), ("inversions", "NA12889.cram")])
def test_dark_cycles_and_inversions_give_no_call(detect, tmp_path, name, cram):
    folder = detect.with_name("real") / name
    assert passing(folder, tmp_path, cram, library=detect / HUMAN_LIBRARY, method="both") == []


def test_a_shallow_cohort_shows_its_one_alu(detect, tmp_path):
    folder = detect.with_name("real") / "low_depth_cohort"
    rows = [f"{cram.stem},{cram}\n" for cram in sorted(folder.glob("*.cram"))]
    (tmp_path / "samples.csv").write_text("".join(["sample,bam\n", *rows]))
    (tmp_path / "reference.fa").symlink_to(folder / "ref.fa.gz")
    results = call_cohort(tmp_path, tmp_path / "out", "--library", detect / HUMAN_LIBRARY, library=False)
    sites = [row for row in records(results / "cohort/cohort.vcf.gz") if row[6] == "PASS"]
    assert sum(abs(int(row[1]) - 97_560) < 10 and "MEINFO=ALU" in row[7] for row in sites) == 1
    assert len(sites) <= 3
