"""What users of nf-core pipelines expect. Stubs stand in for the steps, so these runs are quick."""

import re

import pytest
from conftest import ROOT
from launch import nextflow, submitted

INSTITUTION = """
params.config_profile_description = 'Our cluster'
params.max_memory = 200.GB
params.max_cpus = 32
"""
MODES = {
    "call": ["--input", "samples.csv", "--fasta", "a.fa"],
    "train_caller": ["--input", "lines.csv", "--fasta", "a.fa"],
    "classify": ["--te_library", "a.fa"],
    "train_classifier": ["--te_library", "a.fa"],
    "curate_ltr": ["--input", "genomes.csv"],
}


@pytest.fixture
def folder(tmp_path):
    for name in ("a.fa", "r_1.fq", "r_2.fq", "b.bam", "truth.tsv"):
        (tmp_path / name).touch()
    (tmp_path / "samples.csv").write_text("sample,fastq_1,fastq_2,bam,truth\nA,*_1.fq,*_2.fq,,truth.tsv\nB,,,b.bam,\n")
    (tmp_path / "lines.csv").write_text("sample,bam,assembly\nB,b.bam,a.fa\n")
    (tmp_path / "genomes.csv").write_text("fasta,species\na.fa,Zea mays\n")
    (tmp_path / "institution.config").write_text(INSTITUTION)
    return tmp_path


def test_stubs_take_every_process_of_every_mode_to_its_results(folder):
    seen = set(submitted(nextflow(folder, "-stub", "-profile", "test", launcher="nextflow-strict")))
    for mode, inputs in MODES.items():
        options = ["--mode", mode, *inputs, "--outdir", mode, "-c", "institution.config"]
        seen |= set(submitted(nextflow(folder, "-stub", *options)))
        assert (folder / mode / "report.html").exists()
    assert seen == {path.stem.upper() for path in (ROOT / "modules").glob("*.nf")}
    assert (folder / "call/calls/B.vcf.gz").exists()
    logs = {re.sub(r"_\d.*", "", path.name) for path in (folder / "call/pipeline_info").iterdir()}
    assert logs == {"execution_trace", "execution_timeline", "execution_report", "software_versions.yml"}


@pytest.mark.slow
def test_results_can_be_links_and_stop_being_symlinks_when_asked(folder):
    bam = folder / "results/alignments/A.bam"
    for mode, is_symlink, names in (("symlink", True, 1), ("link", False, 2)):
        nextflow(folder, "-stub", "-resume", *MODES["call"], "--joint", "false", "--publish_dir_mode", mode)
        assert (bam.is_symlink(), bam.stat().st_nlink) == (is_symlink, names)


def test_every_command_takes_extra_arguments():
    assert [path.name for path in (ROOT / "modules").glob("*.nf") if "task.ext.args" not in path.read_text()] == []
