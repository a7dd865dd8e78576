"""The figures on whole alleles."""

import pytest

from saltus.errors import InputError
from saltus.truth.evaluate import evaluate_files

HEADER = """\
##fileformat=VCFv4.2
##contig=<ID=c,length=100000>
##INFO=<ID=SVTYPE,Number=1,Type=String,Description="">
##INFO=<ID=SVLEN,Number=1,Type=Integer,Description="">
##INFO=<ID=CILEN,Number=2,Type=Integer,Description="">
##INFO=<ID=MEINFO,Number=4,Type=String,Description="">
##INFO=<ID=SVINSSEQ,Number=1,Type=String,Description="">
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ts
"""


def figures(folder, calls, truth):
    records = [
        f"c\t{at}\t.\tN\t<INS:ME>\t.\tPASS\tSVTYPE=INS;MEINFO=roo,.,.,+;{info}\tGT\t{genotype}\n"
        for at, info, genotype in calls
    ]
    (folder / "calls.vcf").write_text(HEADER + "".join(records))
    (folder / "truth.csv").write_text(truth)
    return evaluate_files(folder / "calls.vcf", folder / "truth.csv")["insertions"]


def test_an_allele_needs_its_length_and_genotype(tmp_path):
    calls = [
        (1000, "SVLEN=5500", "0/1"),  # right, by a tenth
        (3000, "SVLEN=130;SVINSSEQ=ACGT", "1/1"),  # right, by 30 bases
        (5000, "SVLEN=5000", "1/1"),  # the wrong genotype
        (7000, "SVLEN=330;SVINSSEQ=ACGT", "0/1"),  # too short, and sure of it
        (9000, "SVLEN=330;CILEN=0,4200", "0/1"),  # too short, but in range
        (11000, "SVLEN=5000", "./."),  # no call
        (20000, "SVLEN=5000", "0/1"),  # false
    ]
    truth = (
        "chrom,start,end,family,kind,genotype,length\nc,1000,1000,roo,complex,1,5000\nc,3000,3000,roo,somatic,2,100\n"
    )
    truth += "".join(f"c,{at},{at},roo,insertion,1,5000\n" for at in (5000, 7000, 9000, 11000))
    scores = figures(tmp_path, calls, truth)
    assert (scores["events"], scores["found"], scores["false_calls"]) == (6, 5, 1)
    assert scores["allele_f1"] == pytest.approx(2 * 2 / 12, abs=1e-4)
    assert (scores["length_right"], scores["length_in_range"], scores["sequence_claims_right"]) == (0.6, 0.8, 0.5)


@pytest.mark.parametrize(
    "truth", ["chrom,start,end,family\nc,9,9,roo\n", "chrom,start,end,family,length\nc,9,9,roo,.\n"]
)
def test_a_truth_with_no_length_or_genotype_accepts_any(tmp_path, truth):
    scores = figures(tmp_path, [(9, "SVLEN=77", "0/1")], truth)
    assert (scores["allele_f1"], scores["length_right"], scores["sequence_claims_right"]) == (1, 1, None)


def test_a_length_that_is_no_number_is_refused(tmp_path):
    with pytest.raises(InputError, match="line 2: the length '5 kb'"):
        figures(tmp_path, [], "chrom,start,end,family,length\nc,9,9,roo,5 kb\n")
