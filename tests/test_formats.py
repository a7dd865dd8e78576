import gzip
import re
from urllib.parse import unquote

import pytest
from conftest import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st

from saltus.errors import InputError
from saltus.formats.annotation import Copy, read_annotation, write_annotation
from saltus.formats.library import read_library
from saltus.formats.samplesheet import read_samplesheet
from saltus.formats.truth import read_truth
from saltus.formats.vcf import DEFINITIONS, encode_name
from saltus.variant import Filter

SHEET = "sample,fastq_1,fastq_2,bam\na,a1.fq,a2.fq,\na,a3.fq,a4.fq,\nb c,,,b.bam\n"
UNSET = {"truth": "", "assembly": "", "ploidy": ""}
CONTIGS = {"chr1": 5000, "chr2": 800}


def saved(tmp_path, text, name="table.txt"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return tmp_path / name


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";"),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", " , "),
        lambda text: "Run 7\n\n" + text.replace("\n", "\n,,,\n"),
        lambda text: text.replace("sample,fastq_1,fastq_2,bam", '"Sample","FASTQ 1","Fastq_2","BAM"'),
        lambda text: text.replace("bam\n", "bam,note\n", 1).replace("a2.fq,", 'a2.fq,,"two\nlines, ""quoted"""'),
        lambda text: text.replace("bam\n", "bam,note\n", 1).replace("a2.fq,", 'a2.fq,,5" plate'),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_samplesheets_as_people_save_them(tmp_path, resave):
    assert read_samplesheet(saved(tmp_path, resave(SHEET))) == [
        {"id": "a", "fastq": [["a1.fq", "a2.fq"], ["a3.fq", "a4.fq"]], "bam": []} | UNSET,
        {"id": "b c", "fastq": [], "bam": ["b.bam"]} | UNSET,
    ]


def test_an_open_quotation_mark_does_not_swallow_the_samples_after_it(tmp_path):
    with pytest.raises(InputError, match="line 2: a quotation mark"):
        read_samplesheet(saved(tmp_path, SHEET.replace("a2.fq", '"a2.fq')))


def test_a_samplesheet_reports_every_problem_with_its_line(tmp_path):
    with pytest.raises(InputError) as error:
        read_samplesheet(saved(tmp_path, SHEET + "c,,c2.fq,\n../d,,,d.bam\ne,,,b.bam\nA,,,f.bam\n"))
    assert re.findall(r"line (\d): ", str(error.value)) == ["5", "6", "7", "8"]


@settings(deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.integers(0, 700), st.integers(1, 99), st.text("aB-_/:|,;1", min_size=1), st.sampled_from("+-."))
    )
)
def test_annotations_survive_a_round_trip(tmp_path_factory, rows):
    copies = sorted({Copy("chr2", start, start + size, family, strand) for start, size, family, strand in rows})
    path = tmp_path_factory.getbasetemp() / "copies.bed"
    write_annotation(path, copies)
    assert read_annotation(path, CONTIGS, []) == copies


@pytest.mark.parametrize(
    "text",
    [
        "chr1\t10\t400\tINE_1\t0\t-\n",
        "track name=tes\r\nchrom,start,end,family,score,strand\r\nchr1,10,400,ine-1,0,-\r\n\r\n",
        "chr1\t10.0\t4e+02\tINE_1\t0\t-\n",
        "chr1 10 400 INE_1#RC/Helitron . -\nchrUn 1 5 roo . +\n",
        "##gff-version 3\nchr1\tEDTA\thelitron\t11\t400\t.\t-\t.\tID=TE_homo_1;Name=INE_1;Classification=DNA/Helitron\n"
        "chr1\tEDTA\tlong_terminal_repeat\t11\t90\t.\t-\t.\tID=lLTR_1;Name=roo\n##FASTA\n>chr1\n",
        'chr1\tRepeatMasker\tsimilarity\t11\t400\t9.1\t-\t.\tTarget "Motif:INE-1" 1 380\n',
        "   SW   perc perc perc  query  position in query  matching\nscore   div. del. ins.\n\n"
        " 2000  9.1 0.0 0.0 chr1 11 400 (4600) C INE-1 RC/Helitron (0) 390 1 1\n"
        "   30  0.0 0.0 0.0 chr1 501 540 (4460) + (CA)n Simple_repeat 1 40 (0) 2 *\n",
        "chr1\t10\t400\tISO1_251_INE-1\t390\t-\tINE-1\n",
    ],
)
def test_annotation_families_take_the_librarys_spelling(tmp_path, text):
    assert read_annotation(saved(tmp_path, text), CONTIGS, ["INE_1"]) == [Copy("chr1", 10, 400, "INE_1", "-")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1\t10\t400\troo\n", "It has 1, which the reference calls chr1"),
        ("chr2\t10\t900\troo\n", "does not fit chr2"),
        ("chr1\t10\t400\troo\nchr1\t1.000\t2.000\troo\n", "line 2 is not BED"),
        ("chr1\t1,000\t2,000\troo\nchr1\t10\t400\troo\n", "line 1 is not BED"),
        ("chr1\t10\t400\troo\nchr1\t900\t500\troo\n", "line 2 is not BED"),
        (">chr1\nACGT\n", "line 1 is not BED"),
    ],
)
def test_bad_annotations_name_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_annotation(saved(tmp_path, text), CONTIGS, [])


def test_libraries_lose_their_classification_case_and_gaps(tmp_path):
    path = saved(tmp_path, ">roo#LTR/Pao some words\r\nacgu\r\nAC-RT\r\n>empty\r\n>a|b\r\nGG\r\n")
    assert read_library(path) == [("roo", b"ACGTACNT"), ("a|b", b"GG")]


def test_a_protein_library_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a DNA"):
        read_library(saved(tmp_path, ">rt\nMLPQEEFILKQPEGF\n"))


def test_truth_accepts_both_spellings_of_genotypes_and_refuses_others(tmp_path):
    header = "#contig\tstart\tend\tfamily\tgenotype\n"
    events = read_truth(saved(tmp_path, header + "c\t5\t9\troo\t1|1\nc\t70\t70\t\t1\n"))
    assert [(e.start, e.family, e.genotype) for e in events] == [(5, "roo", 2), (70, ".", 1)]
    with pytest.raises(InputError, match="line 2: unknown genotype"):
        read_truth(saved(tmp_path, header + "c\t5\t9\troo\tJan-01\n"))


@given(st.text(st.characters(codec="utf-8"), min_size=1))
def test_any_family_name_stays_in_its_field(family):
    encoded = encode_name(family)
    assert unquote(encoded) == family
    assert not re.search(r"[\s,;=|\"]|^[-+@]", encoded)


def test_the_manual_and_the_header_define_every_field_and_filter():
    manual = (ROOT / "docs/outputs.md").read_text()
    defined = set(re.findall(r"##(?:INFO|FORMAT|FILTER)=<ID=(\w+)", DEFINITIONS))
    assert set(Filter) <= defined
    assert {name for name in defined if f"`{name}`" not in manual} == {"PASS", "SVTYPE", "END"}  # the standard's own
