"""`saltus classify` with the shipped model."""

import csv
import gzip

import pysam
import pytest
import torch
from conftest import SHARED, saltus
from handmade import ALPHA, ALU, random_dna, reverse_complement

dna = random_dna(seed=9)


def read_table(path):
    with path.open() as lines:
        return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def classify(fasta, outdir, *options):
    result = saltus("classify", fasta, "--outdir", outdir, *options)
    assert result.returncode == 0, result.stderr
    return read_table(outdir / "classification.tsv")


ENTRIES = [
    ("alu#Unknown", ALU),
    ("other_strand", reverse_complement(ALU)),
    ("rna_with_gaps", ALU.lower().replace("t", "u").replace("gg", "g-g")),
    ("alu", ALU[:100] + "RYK" + ALU[103:]),
    ("random", dna(2000)),
    ("satellite", ALPHA * 12),
    ("=tiny", "ACGT"),
    ("empty", ""),
    ("chromosome", (ALU + dna(700)) * 150),
]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classified")
    (folder / "in.fa.gz").write_bytes(
        gzip.compress("".join(f">{name} words\r\n{text}\r\n" for name, text in ENTRIES).encode())
    )
    return folder, classify(folder / "in.fa.gz", folder)


def test_every_sequence_gets_a_row_in_order(results):
    rows = results[1]
    assert list(rows[0])[:3] == ["id", "path", "probability"]
    assert [(row["id"], row["path"]) for row in rows] == [
        *((name, "ClassI/SINE/7SL") for name in ("alu", "other_strand", "rna_with_gaps", "alu")),
        ("random", "Unknown"),
        ("satellite", "NonTE/Satellite"),
        *((name, "Unknown") for name in ("'=tiny", "empty", "chromosome")),
    ]
    assert rows[0]["probability"] == rows[1]["probability"] == rows[2]["probability"]
    assert "under 30" in rows[6]["note"] and "a contig holds many TEs" in rows[8]["note"]


def test_the_library_has_unique_names_for_repeatmasker(results):
    entries = list(pysam.FastxFile(str(results[0] / "classified.fa")))
    assert [entry.name for entry in entries[:6]] == [
        *(f"{name}#SINE/7SL" for name in ("alu", "other_strand", "rna_with_gaps", "alu_2")),
        "random#Unknown",
        "satellite#Satellite",
    ]
    assert entries[2].sequence == ALU.lower()


@pytest.mark.parametrize(("text", "cause"), [(">p\nMLPQEEFILKQPEGFVVPGKE\n", "not a DNA"), ("", "holds no sequence")])
def test_bad_input_leaves_no_result(tmp_path, text, cause):
    (tmp_path / "in.fa").write_text(f">fine\n{ALU}\n{text}" if text else "")
    result = saltus("classify", tmp_path / "in.fa", "--outdir", tmp_path / "out")
    assert result.returncode == 1 and cause in result.stderr and "in.fa" in result.stderr
    assert list((tmp_path / "out").iterdir()) == []


def test_the_rice_benchmark(tmp_path):
    fasta = SHARED / "data/classify/teclass2-table5/oryza.final.TEs.fa"
    if not fasta.exists():
        pytest.skip("the shared data is missing; set SALTUS_SHARED")
    rows = classify(fasta, tmp_path, "--threshold", 0)
    ltr = [row["repeatmasker"] == row["input_label"] for row in rows if row["input_label"].startswith("LTR")]
    assert len(ltr) == 61 and sum(ltr) >= 57


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
def test_cpu_and_cuda_give_the_same_labels(results, tmp_path):
    on_cpu, on_cuda = (classify(results[0] / "in.fa.gz", tmp_path / name, "--device", name) for name in ("cpu", "cuda"))
    assert [row["path"] for row in on_cpu] == [row["path"] for row in on_cuda]


def test_calling_never_imports_torch(sample, tmp_path):
    inputs = ["--bam", sample / "reads.bam", "--reference", sample / "reference.fa", "--library", sample / "library.fa"]
    imports = saltus("call", *inputs, "--outdir", tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "saltus.events.calls" in modules and "torch" not in modules
