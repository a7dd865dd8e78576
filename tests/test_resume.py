"""Runs that are changed, killed or starved, and then resumed."""

import json
import os
import shutil
import signal
import subprocess

import pytest
from conftest import ROOT, records
from launch import command, inputs, nextflow, one_bam, submitted


def copy_of_project(folder):
    for part in ("bin", "modules", "subworkflows", "conf", "containers", "assets"):
        shutil.copytree(ROOT / part, folder / part)
    for part in ("main.nf", "nextflow.config", "nextflow_schema.json"):
        shutil.copy(ROOT / part, folder)
    return folder


@pytest.mark.slow
def test_resume_reruns_only_what_changed(sample, tmp_path):
    project = copy_of_project(tmp_path / "project")
    sheet = f"sample,fastq_1,fastq_2,bam\ns,{sample}/reads_1.fq.gz,{sample}/reads_2.fq.gz,\n"
    (tmp_path / "samples.csv").write_text(sheet)
    given = {"aligner_index": str(sample / "index"), "te_annotation": str(sample / "reference_tes.bed")}
    (tmp_path / "params.json").write_text(json.dumps(given))

    def run(*extra):
        options = ["-stub", "-params-file", "params.json", "-resume", *extra]
        return submitted(nextflow(tmp_path, *inputs(sample), *options, project=project))

    def edit(path):
        with (project / path).open("a") as file:
            file.write("\n")

    everything = run()
    assert "ALIGN_READS" in everything and "INDEX_REFERENCE" not in everything
    results = tmp_path / "results"
    assert run() == [] and not (results / "earlier_runs").exists()
    edit("assets/models/caller/card.json")
    assert run() == ["GENOTYPE_SAMPLE", "MERGE_SITES", "PREDICT_FOREST", "WRITE_COHORT", "WRITE_REPORT"]
    edit("bin/saltus/features/tracks.py")
    rerun = run()
    assert "EXTRACT_FEATURES" in rerun and "ALIGN_READS" not in rerun
    (tmp_path / "samples.csv").write_text(f"{sheet}added,,,{sample}/reads.bam\n")
    rerun = run()
    assert [rerun.count(step) for step in ("SCAN_ALIGNMENTS", "EXTRACT_FEATURES", "GENOTYPE_SAMPLE")] == [1, 1, 2]
    without_library = ["-stub", "-params-file", "params.json", "-resume", "--joint", "false"]
    rerun = submitted(nextflow(tmp_path, *inputs(sample)[:4], *without_library, project=project))
    assert "PREDICT_FOREST" in rerun and not {"PREPARE_GENOME", "ALIGN_READS", "SCAN_ALIGNMENTS"} & set(rerun)
    edit("bin/saltus/align/sam.py")
    (tmp_path / "samples.csv").write_text(sheet)
    assert "ALIGN_READS" in run("--joint", "false")
    # Nothing is left of the cohort or the added sample, and the BAM that came out the same is not kept twice.
    left = [
        "alignments",
        "calls",
        "earlier_runs",
        "features",
        "pipeline_info",
        "reference_tes.bed",
        "saltus_files.json",
    ]
    assert sorted(path.name for path in results.iterdir()) == left
    assert {path.name.partition(".")[0] for path in results.glob("[cf]*/*")} == {"s"}
    for name in ("report.html", "cohort/cohort.vcf.gz", "calls/added.vcf.gz"):
        assert len(list(results.glob(f"earlier_runs/*/{name}"))) == 1
    assert list(results.glob("earlier_runs/*/alignments")) == []


def test_after_each_fault_resume_gives_the_result_of_an_unbroken_run(sample, called, tmp_path):
    project, results = copy_of_project(tmp_path / "project"), tmp_path / "results"
    arguments = [*one_bam(sample, tmp_path), "-resume", "-c", "faults.config"]
    # The scan is killed halfway through a file, as for memory, unless it has asked for more.
    script = project / "bin/scan_alignments.py"
    fault = """import os, pathlib
if not pathlib.Path("roomy").exists():
    os.system("mkdir evidence; echo PAR1 > evidence/reads.parquet")
    os.kill(os.getpid(), 9)
"""
    script.write_text(script.read_text().replace("\n", "\n" + fault, 1))
    (tmp_path / "faults.config").write_text(f"""process {{
    resourceLimits = [cpus: 2]
    withName: SCAN_ALIGNMENTS {{ beforeScript = {{ task.memory > 16.GB ? 'touch roomy' : '' }} }}
    withName: WRITE_COHORT {{ beforeScript = '[ -e {tmp_path}/room ] || ulimit -f 4' }}
}}
executor.memory = 1.TB""")

    with subprocess.Popen(
        command(*arguments, project=project), cwd=tmp_path, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as run:
        output = "".join(iter(lambda: "" if "EXTRACT_FEATURES" in (line := run.stdout.readline()) else line, ""))
        os.killpg(run.pid, signal.SIGKILL)
    assert submitted(output).count("SCAN_ALIGNMENTS") == 2
    assert not (results / "calls").exists()

    assert "File too large" in nextflow(tmp_path, *arguments, project=project, succeeds=False)
    assert [path.name for path in results.iterdir()] == ["pipeline_info"]

    (tmp_path / "room").touch()
    (results / "calls").mkdir()
    (results / "calls/s1.vcf.gz").write_bytes(b"cut short")
    assert submitted(nextflow(tmp_path, *arguments, project=project)) == ["WRITE_COHORT", "WRITE_REPORT"]
    assert records(results / "calls/s1.vcf.gz") == records(called / "s1.vcf.gz")
    assert len(records(results / "cohort/cohort.vcf.gz")) >= 50
    assert list(results.rglob(".*")) == []
