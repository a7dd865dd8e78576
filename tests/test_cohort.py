"""Joint genotyping, on a cohort that is built base by base."""

import gzip
import json
import re
import subprocess
from urllib.parse import unquote

import numpy as np
import pyarrow.parquet as pq
import pysam
import pytest
from conftest import call_cohort, need_tool, records, saltus
from handmade import MARKUP, ODD_FAMILY, random_dna, reverse_complement, sequence, with_events

from saltus.alleles.stored import Resolved, write_resolved
from saltus.cohort.merge import merge_calls
from saltus.cohort.variants import Codes
from saltus.variant import Allele, Call

SAMPLES = ["a", MARKUP, "c", "male", "pool"]
GENOTYPES = {
    (5000, "alu"): ["1/1", "0/1", "0/0", "1", "."],
    (12_000, "long"): ["0/1", "0/0", "0/0", "0", "."],
    (12_000, ODD_FAMILY): ["0/0", "1/1", "0/0", "0", "."],
    (20_000, ODD_FAMILY): ["1/1", "0/0", "./.", "0", "."],  # c has lost the whole stretch
    (30_000, "long"): ["0/0", "0/1", "1/1", "0", "."],
}


def sites(results):
    """Each site's INFO and sample columns, by its position to the hundred and its family."""
    found = {}
    for row in records(results / "cohort/cohort.vcf.gz"):
        info = dict(field.partition("=")[::2] for field in row[7].split(";"))
        cells = [dict(zip(row[8].split(":"), cell.split(":"), strict=True)) for cell in row[9:]]
        found[round(int(row[1]), -2), unquote(info.get("MEINFO", "").partition(",")[0])] = info, cells
    return found


def genotypes(results):
    return {site: [cell["GT"] for cell in cells] for site, (_, cells) in sites(results).items()}


def test_every_site_is_genotyped_in_every_sample(joint):
    assert genotypes(joint) == GENOTYPES


def test_strands_part_two_insertions_at_one_place_but_not_an_inverted_one(tmp_path):
    dna = random_dna(seed=9)
    reference, element = dna(20_000), dna(3000)
    inverted = (14_000, reverse_complement(element[500:1500]) + element[1500:])
    for number, own in enumerate([element, reverse_complement(element), element]):
        (tmp_path / str(number)).mkdir()
        sequence(tmp_path / str(number), reference, [with_events(reference, [(6000, own), inverted])], 12 + 7 * number)
    (tmp_path / "samples.csv").write_text("sample,bam\n" + "".join(f"s{n},{n}/reads.bam\n" for n in range(3)))
    (tmp_path / "reference.fa").write_text(f">chr1\n{reference}\n")
    (tmp_path / "library.fa").write_text(f">te#LINE/L1\n{element}\n")
    rows = records(call_cohort(tmp_path, tmp_path / "out") / "cohort/cohort.vcf.gz")
    found = [(round(int(r[1]), -2), re.search(r",([+-]);", r[7])[1], *(cell[:3] for cell in r[9:])) for r in rows]
    assert sorted(found) == [
        (6000, "+", "1/1", "0/0", "1/1"),
        (6000, "-", "0/0", "1/1", "0/0"),
        (14_000, "+", "1/1", "1/1", "1/1"),
    ]


@pytest.mark.parametrize(("samples", "shared", "verdict"), [(10, True, "Lone"), (10, False, "PASS"), (1, True, "PASS")])
def test_one_weak_call_makes_a_site_only_where_sure_ones_are_often_private(tmp_path, samples, shared, verdict):
    for number in range(samples):
        sure = 100_000 * (1 if shared else 1 + number) + 1000 * np.arange(40)
        # Weak and in one sample; sure and in one; weak and in all.
        rare = {1000: 5, 3000: 30, 5000: 5} if number == 0 else {5000: 5}
        qualities = rare | dict.fromkeys(sure.tolist(), 30)
        calls = [
            Call(Allele("chr1", start, start, length=300), quality=quality) for start, quality in qualities.items()
        ]
        write_resolved(tmp_path / str(number), f"s{number}", [Resolved(own, []) for own in calls])
    merged, _ = merge_calls(sorted(tmp_path.iterdir()), Codes(["chr1"], []), [])
    assert merged.is_lone.tolist() == [verdict == "Lone"] + [False] * (len(merged) - 1)


def test_a_samples_counts_are_the_same_in_its_own_vcf_and_the_cohorts(joint):
    compared = 0
    for number, name in enumerate(SAMPLES):
        joint_cells = {
            (row[1], row[7].partition("MEINFO=")[2].split(",")[0]): row[9 + number]
            for row in records(joint / "cohort/cohort.vcf.gz")
        }
        for row in records(joint / f"calls/{name}.vcf.gz"):
            own, together = (
                row[9].split(":"),
                joint_cells[row[1], row[7].partition("MEINFO=")[2].split(",")[0]].split(":"),
            )
            assert own[2:5] == together[2:5]  # PL, AD and AF
            compared += 1
    assert compared == 10


def test_carriers_that_each_show_part_of_an_allele_resolve_it_together(tmp_path):
    dna = random_dna(seed=12)
    reference, element = dna(12_000), dna(3000)
    inserted = element[:330] + element[-1500:]
    haplotype = with_events(reference, [(6000, inserted)])
    # Only the last sample's fragments reach the deletion, and it has too few of them for its call to be the best.
    for number, (depth, insert) in enumerate([(40, 240), (6, 480)]):
        (tmp_path / str(number)).mkdir()
        sequence(tmp_path / str(number), reference, [haplotype], depth, insert)
    (tmp_path / "samples.csv").write_text("sample,bam\ns0,0/reads.bam\ns1,1/reads.bam\n")
    (tmp_path / "reference.fa").write_text(f">chr1\n{reference}\n")
    (tmp_path / "library.fa").write_text(f">te#DNA/hAT\n{element}\n")
    results = call_cohort(tmp_path, tmp_path / "out")
    lengths = [
        re.findall(r"SVLEN=(\d+)", records(results / f"{name}.vcf.gz")[0][7])[0]
        for name in ("calls/s0", "cohort/cohort")
    ]
    assert lengths == [str(len(element) + 8), str(len(inserted) + 8)]
    assert pq.read_table(results / "cohort/sites.parquet")["best_sample"].to_pylist() == ["s0"]


def test_allele_counts_are_those_of_bcftools(joint):
    need_tool("bcftools")
    vcf = joint / "cohort/cohort.vcf.gz"
    query = ["bcftools", "query", "-f", "%AC %AN\n"]
    recounted = subprocess.run(["bcftools", "+fill-tags", vcf, "--", "-t", "AC,AN"], capture_output=True, check=True)
    assert recounted.stderr == b""
    assert subprocess.check_output(query, input=recounted.stdout) == subprocess.check_output([*query, vcf])
    assert subprocess.check_output(["bcftools", "query", "-l", vcf], text=True).splitlines() == SAMPLES
    info = sites(joint)[20_000, ODD_FAMILY][0]
    assert (info["AC"], info["AN"], info["AF"]) == ("2", "5", "0.4")


@pytest.mark.parametrize(("site", "share"), [((5000, "alu"), 0.25), ((20_000, ODD_FAMILY), 1), ((30_000, "long"), 0)])
def test_a_pool_gets_a_frequency_and_an_interval(joint, site, share):
    cell = sites(joint)[site][1][-1]
    low, high = map(float, cell["CI"].split(","))
    assert float(cell["AF"]) == pytest.approx(share, abs=0.06)
    assert low <= share <= high < low + 0.25


def test_the_tables_say_what_the_vcf_does(joint):
    table = pq.read_table(joint / "cohort/genotypes.parquet").to_pydict()
    assert table["genotype"] == [call for calls in genotypes(joint).values() for call in calls]
    assert table["sample"] == SAMPLES * len(GENOTYPES)
    assert (joint / "cohort/spectrum.tsv").read_text().splitlines()[1:] == [
        "absence\tlong\t3\t1",
        f"insertion\t'{ODD_FAMILY}\t2\t2",
        "insertion\talu\t4\t1",
        "insertion\tlong\t1\t1",
    ]
    multiqc = json.loads((joint / "multiqc/saltus_mqc.json").read_text())["data"]
    assert multiqc["a"]["insertions"] == 3 and not any("<" in name for name in multiqc)


def test_calls_carry_the_librarys_superfamily_or_the_classifiers(joint):
    assert {family: info["SUPERFAMILY"] for (_, family), (info, _) in sites(joint).items()} == {
        "alu": "ClassI/SINE/7SL",
        "long": "ClassI/LTR/Copia",
        ODD_FAMILY: "ClassII/TIR/hAT",
    }


def test_the_evidence_bam_has_the_original_reads_at_the_samples_sites(cohort, joint):
    with pysam.AlignmentFile(str(cohort / "3/reads.bam")) as file:
        original = {read.to_string() for read in file}
    with pysam.AlignmentFile(str(joint / "evidence/male.bam")) as file:
        assert {read.to_string() for read in file.fetch()} <= original
        assert file.count("chr1", 4500, 5500) == file.count() > 20


def test_without_a_library_one_is_built_from_the_insertions(cohort, tmp_path):
    found = sites(call_cohort(cohort, tmp_path, library=False))
    (alu,), (other,) = ([family for place, family in found if place == at] for at in (5000, 20_000))
    assert found[5000, alu][0]["SUPERFAMILY"] == "ClassI/SINE/7SL"
    assert f">{alu}#SINE/7SL\n" in (tmp_path / "cohort/library.fa").read_text()
    assert genotypes(tmp_path)[5000, alu] == GENOTYPES[5000, "alu"]
    assert genotypes(tmp_path)[20_000, other] == GENOTYPES[20_000, ODD_FAMILY]
    # Two elements at one place are told apart by their assembled ends.
    rows = [row for row in records(tmp_path / "cohort/cohort.vcf.gz") if round(int(row[1]), -2) == 12_000]
    assert sorted([cell.partition(":")[0] for cell in row[9:]] for row in rows) == [
        GENOTYPES[12_000, ODD_FAMILY],
        GENOTYPES[12_000, "long"],
    ]


def test_given_sites_are_genotyped_whoever_wrote_them(cohort, joint, tmp_path):
    lines = gzip.decompress((joint / "cohort/cohort.vcf.gz").read_bytes()).decode().splitlines()
    lines = [line for line in lines if "MEINFO=alu" not in line]
    lines += [
        "chr1\t5011\ttheirs\tN\t<INS:ME:alu>\t.\tPASS\tSVTYPE=INS",
        "chr1\t9000\tnothing\tN\t<INS>\t.\t.\tSVLEN=400",
        "chr1\t9500\tsnp\tA\tC\t.\t.\t.",
    ]
    (tmp_path / "sites.vcf").write_text("\r\n".join(lines))
    results = call_cohort(cohort, tmp_path / "out", "--sites", tmp_path / "sites.vcf")
    assert genotypes(results) == GENOTYPES | {(9000, ""): ["0/0", "0/0", "0/0", "0", "."]}
    assert [row[6] for row in records(results / "cohort/cohort.vcf.gz") if row[2] == "nothing"] == ["NoCarrier"]


def test_all_problems_are_reported_at_once(cohort, tmp_path):
    (tmp_path / "cut.bam").write_bytes((cohort / "0/reads.bam").read_bytes()[:9000])
    (tmp_path / "empty.fa").touch()
    (tmp_path / "tes.bed").write_text("1\t10\t400\tlong\n")
    (tmp_path / "s.csv").write_text(f"sample,bam,ploidy\na,cut.bam,\nb,gone.bam,\nc,{cohort}/2/reads.bam,2 chrX=1\n")
    options = ["--reference", cohort / "reference.fa", "--library", "empty.fa", "--annotation", "tes.bed"]
    result = saltus("cohort", "s.csv", *options, "--outdir", "out", cwd=tmp_path)
    causes = ["cut.bam cannot be read", "gone.bam does not exist", "names chrX", "holds no TE", "in the prefix chr"]
    assert [cause for cause in causes if cause in result.stderr] == causes
    assert result.returncode == 1 and list((tmp_path / "out").iterdir()) == []
