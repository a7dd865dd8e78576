"""The pipeline, run by real Nextflow."""

import csv
import json
import os
import re
import shutil
import subprocess
from dataclasses import fields

import pyarrow.parquet as pq
import pysam
import pytest
from conftest import ROOT, aligned_sample, call, need, need_tool, records, saltus
from handmade import ALU, labelled_families, ltr_element, random_dna

from saltus.settings import FreeSettings
from saltus.simulate.sample import Design

PARSERS = ["nextflow", "nextflow-strict"]
ODD_NAME = "it's $(a) `b`; c"


def nextflow(folder, *arguments, launcher="nextflow", project=ROOT, succeeds=True):
    need_tool(launcher)
    command = [launcher, "run", project, "-ansi-log", "false", *map(str, arguments)]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert (result.returncode == 0) == succeeds, result.stdout + result.stderr
    return result.stdout + result.stderr


def submitted(output):
    return sorted(re.findall(r"Submitted process > (?:\w+:)?(\w+)", output))


def inputs(sample, sheet="samples.csv"):
    return ["--input", sheet, "--fasta", sample / "reference.fa", "--te_library", sample / "library.fa"]


def check_demo(folder):
    scores = json.loads((folder / "results/evaluation/demo.json").read_text())["insertions"]
    assert scores["events"] == 30
    assert scores["f1"] >= 0.93
    assert sum(row[6] == "PASS" for row in records(folder / "results/calls/demo.vcf.gz")) >= scores["found"]


def docker_runs():
    return shutil.which("docker") and subprocess.run(["docker", "info"], capture_output=True).returncode == 0


@pytest.mark.parametrize("launcher", PARSERS)
def test_fastq_bam_and_lanes_give_the_calls_of_the_command_line(sample, called, tmp_path, launcher):
    data = tmp_path / "my data"
    data.mkdir()
    pysam.view(
        "-u",
        "-s",
        "0.5",
        "-o",
        str(data / "a.bam"),
        "-U",
        str(data / "b.bam"),
        str(sample / "reads.bam"),
        catch_stdout=False,
    )
    shutil.copy(sample / "reads.bam", data / "whole (it's).bam")
    with (data / "samples.csv").open("w") as out:
        csv.writer(out, delimiter=";").writerows(
            [
                ["Sample", "fastq_1", "fastq_2", "bam"],
                [ODD_NAME, sample / "reads_1.fq.gz", sample / "reads_2.fq.gz", ""],
                ["whole", "", "", "whole (it's).bam"],
                ["lanes", "", "", "a.bam"],
                ["lanes", "", "", "my data/b.bam"],
            ]
        )
    nextflow(tmp_path, *inputs(sample, data / "samples.csv"), launcher=launcher)
    results = tmp_path / "results"
    for name in (ODD_NAME, "whole", "lanes"):
        assert records(results / "calls" / f"{name}.vcf.gz") == records(called / "s1.vcf.gz")
    assert (results / "alignments" / f"{ODD_NAME}.bam.csi").exists()
    assert (results / "aligner_index/reference.mbw").exists()
    columns = pq.read_schema(results / "features/whole/insertions.parquet").names
    assert sum(bool(re.fullmatch(r"x_(all|family)_.*_(mean|sd|median|iqr)", name)) for name in columns) == 168


def test_resume_reruns_only_what_changed(sample, tmp_path):
    project = tmp_path / "project"
    for part in ("bin", "modules", "subworkflows", "conf", "containers", "assets"):
        shutil.copytree(ROOT / part, project / part)
    for part in ("main.nf", "nextflow.config", "nextflow_schema.json"):
        shutil.copy(ROOT / part, project)
    (tmp_path / "samples.csv").write_text(f"sample,fastq_1,fastq_2\ns,{sample}/reads_1.fq.gz,{sample}/reads_2.fq.gz\n")
    given = {"aligner_index": str(sample / "index"), "te_annotation": str(sample / "reference_tes.bed")}
    (tmp_path / "params.json").write_text(json.dumps(given))

    def run():
        return submitted(nextflow(tmp_path, *inputs(sample), "-params-file", "params.json", "-resume", project=project))

    def edit(path):
        with (project / path).open("a") as file:
            file.write("\n")

    everything = run()
    assert "ALIGN_READS" in everything and "INDEX_REFERENCE" not in everything
    assert run() == []
    edit("assets/models/caller/card.json")
    assert run() == ["PREDICT_FOREST"]
    edit("bin/saltus/calling/tracks.py")
    rerun = run()
    assert {"EXTRACT_FEATURES", "PREDICT_FOREST"} <= set(rerun)
    assert "ALIGN_READS" not in rerun
    edit("bin/saltus/align/sam.py")
    assert "ALIGN_READS" in run()


def test_train_caller_makes_a_model_that_calls(sample, tmp_path):
    rows = ["sample,bam,truth"]
    for seed in (21, 22):
        folder = tmp_path / str(seed)
        rows.append(f"t{seed},{folder}/reads.bam,{folder}/truth.tsv")
    training = aligned_sample(tmp_path / "21", Design(seed=21, length=900_000, insertions=120, unassembled=0.1))
    shutil.copytree(training, tmp_path / "22")
    (tmp_path / "samples.csv").write_text("\n".join(rows))
    options = ["--mode", "train_caller", "--trees", 40, "--holdout_contigs", "contig3"]
    nextflow(tmp_path, *inputs(training), *options, launcher="nextflow-strict")
    model = tmp_path / "results/model"
    card = json.loads((model / "card.json").read_text())
    truth = [row.split("\t") for row in (training / "truth.tsv").read_text().splitlines()]
    held_out = sum(row[0] == "contig3" and row[3] in ("planted", "nested", "restored") for row in truth)
    assert card["held_out_contigs"] == ["contig3"]
    assert card["results"]["insertions"]["held_out"]["events"] == 2 * held_out
    assert card["results"]["insertions"]["held_out"]["f1"] > 0.8
    assert "insertions\tall_discordant_iqr\t" in (model / "feature_importances.tsv").read_text()
    assert call(sample, tmp_path, "--model", model).returncode == 0
    assert 42 <= sum(row[4] == "<INS:ME>" and row[6] == "PASS" for row in records(tmp_path / "s1.vcf.gz")) <= 56


@pytest.mark.parametrize("launcher", PARSERS)
def test_help_lists_the_parameters_and_bad_ones_are_errors(tmp_path, launcher):
    defaults = re.search(r"params \{(.*?)\}", (ROOT / "nextflow.config").read_text(), re.S)[1]
    listed = re.findall(r"^  --(\w+)", nextflow(tmp_path, "--help", launcher=launcher), re.M)
    assert sorted(listed) == sorted(re.findall(r"(\w+) =", defaults))
    output = nextflow(
        tmp_path,
        "--fastaa",
        "x",
        "--mode",
        "fly",
        "--trees",
        "many",
        "--input",
        "no.csv",
        launcher=launcher,
        succeeds=False,
    )
    for problem in (
        "--fastaa is not",
        "--mode must be",
        "--trees must be",
        "no.csv does not exist",
        "--fasta is required",
    ):
        assert problem in output


def test_bad_samples_stop_the_run_without_calls(sample, tmp_path):
    (tmp_path / "$(touch ran).bam").touch()
    (tmp_path / "samples.csv").write_text("sample,bam\ns,cut.bam\nt,$(touch ran).bam\n")
    output = nextflow(tmp_path, *inputs(sample), succeeds=False)
    assert "cut.bam does not exist" in output and "ran).bam has one of $" in output
    (tmp_path / "samples.csv").write_text("sample,bam\ns,cut.bam\n")
    (tmp_path / "cut.bam").write_bytes((sample / "reads.bam").read_bytes()[:500_000])
    assert "cut.bam cannot be read" in nextflow(tmp_path, *inputs(sample), succeeds=False)
    assert not (tmp_path / "results/calls").exists()


def test_docker_builds_its_image_once_and_container_overrides_it(tmp_path):
    need(docker_runs(), "A running Docker engine")
    nextflow(tmp_path, "-profile", "test,docker")
    check_demo(tmp_path)
    wrappers = [path.read_text() for path in tmp_path.glob("work/*/*/.command.run")]
    assert all(re.search(r"docker run .* saltus:[0-9a-f]{12} ", wrapper) for wrapper in wrappers)
    again = nextflow(tmp_path, "-profile", "test,docker", "-resume")
    assert "Building" not in again and submitted(again) == []
    # Bare Debian has no Python, so the first task fails if it is the image in use.
    bare = ["-profile", "test,docker", "--container", "debian:bookworm-slim"]
    assert "'python3': No such file" in nextflow(tmp_path, *bare, launcher="nextflow-strict", succeeds=False)


@pytest.mark.parametrize("engine", ["apptainer", "singularity"])
def test_apptainer_and_singularity(tmp_path, tmp_path_factory, monkeypatch, engine):
    need_tool(engine)
    cache = tmp_path_factory.getbasetemp() / "images"
    monkeypatch.setenv(f"NXF_{engine.upper()}_CACHEDIR", str(cache))
    (tmp_path / "root.config").write_text(f"{engine}.runOptions = '--no-privs'" if os.geteuid() == 0 else "")
    nextflow(tmp_path, "-profile", f"test,{engine}", "-c", "root.config")
    check_demo(tmp_path)
    assert all(f"{cache}/saltus." in path.read_text() for path in tmp_path.glob("work/*/*/.command.run"))


def test_conda(tmp_path):
    need_tool("micromamba")
    # The task names its Python, since the checkout's own environment would run the pipeline too.
    (tmp_path / "mamba.config").write_text(
        "conda.useMicromamba = true\nprocess.afterScript = 'command -v python3 > python.txt'"
    )
    nextflow(tmp_path, "-profile", "test,conda", "-c", "mamba.config")
    check_demo(tmp_path)
    assert {"/work/conda/" in path.read_text() for path in tmp_path.glob("work/*/*/python.txt")} == {True}


@pytest.mark.parametrize("flavour", ["", "-torch"])
def test_the_locks_agree_and_only_one_has_torch(flavour):
    pins = (ROOT / f"containers/requirements{flavour}.txt").read_text().splitlines()
    assert re.findall(r'- "(.*)"', (ROOT / f"containers/environment{flavour}.yml").read_text()) == pins
    tested = {line.partition(" ")[0] for line in (ROOT / "tests/requirements.txt").read_text().splitlines()}
    assert {pin.partition(" ")[0] for pin in pins} <= tested
    assert any(pin.startswith("torch==") for pin in pins) == bool(flavour)


def test_without_a_library_the_free_method_runs_with_its_settings(sample, tmp_path):
    (tmp_path / "samples.csv").write_text(f"sample,bam\ns1,{sample}/reads.bam\n")
    nextflow(tmp_path, *inputs(sample)[:4], "--min_ratio", 4.5, launcher="nextflow-strict")
    call(sample, tmp_path, "--min-ratio", 4.5, library=None)
    rows = records(tmp_path / "results/calls/s1.vcf.gz")
    assert rows == records(tmp_path / "s1.vcf.gz")
    assert {row[4] for row in rows} == {"<INS>"} and {"PASS", "LowRatio"} <= {row[6] for row in rows}
    assert (tmp_path / "results/calls/s1.insertions.fa").read_text() == (tmp_path / "s1.insertions.fa").read_text()


def test_the_schema_has_the_free_methods_settings():
    schema = json.loads((ROOT / "nextflow_schema.json").read_text())["$defs"]["free_method"]["properties"]
    assert {name: (spec["default"], (spec["minimum"], spec["maximum"])) for name, spec in schema.items()} == {
        setting.name: (setting.default, setting.metadata["range"]) for setting in fields(FreeSettings)
    }


def consensus_file(folder):
    dna = random_dna(seed=1)
    (folder / "in.fa").write_text("".join(f">twin#Unknown\n{ALU}\n>r{number}\n{dna(900)}\n" for number in range(3)))
    return folder / "in.fa"


def test_classifying_in_parts_gives_the_command_lines_result(tmp_path):
    output = nextflow(tmp_path, "--mode", "classify", "--te_library", consensus_file(tmp_path), "--part_bases", 3000)
    assert submitted(output).count("CLASSIFY_CONSENSUS") == 3
    saltus("classify", tmp_path / "in.fa", "--outdir", tmp_path / "whole")
    for name in ("classification.tsv", "classified.fa"):
        assert (tmp_path / "results" / name).read_text() == (tmp_path / "whole" / name).read_text()


def test_a_classifier_that_the_pipeline_trains_classifies_in_it(tmp_path):
    library = ["--te_library", labelled_families(tmp_path / "in.fa", ["LTR/Gypsy", "Mine"], families=40)]
    nextflow(tmp_path, "--mode", "train_classifier", *library, "--epochs", 8, launcher="nextflow-strict")
    nextflow(tmp_path, "--mode", "classify", *library, "--model", "results/model", launcher="nextflow-strict")
    labels = re.findall(r"#(.*)", (tmp_path / "results/classified.fa").read_text())
    assert labels == ["LTR/Gypsy"] * 40 + ["Mine"] * 40


def test_the_torch_image_classifies_and_the_gpu_profile_asks_for_a_gpu(tmp_path):
    need(docker_runs(), "A running Docker engine")
    options = ["--mode", "classify", "--te_library", consensus_file(tmp_path)]
    nextflow(tmp_path, *options, "-profile", "docker")
    assert ">twin_3#SINE/7SL" in (tmp_path / "results/classified.fa").read_text()
    (image,) = {re.search(r"saltus-torch:\w+", path.read_text())[0] for path in tmp_path.glob("work/*/*/.command.run")}
    cuda = subprocess.run(["docker", "run", "--rm", image, "python3", "-c", "import torch; assert torch.version.cuda"])
    assert cuda.returncode == 0
    subprocess.run(["nextflow", "run", ROOT, *map(str, options), "-profile", "docker,gpu", "-w", "gpu"], cwd=tmp_path)
    tasks = {
        path.with_name(".command.sh").read_text(): path.read_text() for path in tmp_path.glob("gpu/*/*/.command.run")
    }
    assert {("--device cuda" in script, "--gpus all" in wrapper) for script, wrapper in tasks.items()} == {
        (True, True),
        (False, False),
    }


def test_curating_genomes_apart_gives_the_command_lines_libraries(tmp_path):
    for name in ("Copia/Ale", "Gypsy/Reina"):
        (tmp_path / f"{name[6:]} 1.fa").write_text(f">e\n{ltr_element(name, 5500)[0]}\n>short\nACGT\n")
    (tmp_path / "genomes.csv").write_text(f"fasta,species\nReina 1.fa,{ODD_NAME}\nAle 1.fa,Zea mays\n")
    nextflow(tmp_path, "--mode", "curate_ltr", "--input", "genomes.csv", launcher="nextflow-strict")
    saltus("curate-ltr", "--sheet", tmp_path / "genomes.csv", "--outdir", tmp_path / "whole")
    for name in ("redundant.fa", "repeatmasker.fa", "rejected.tsv", "domains.gff3", "counts.tsv"):
        assert (tmp_path / "results" / name).read_text() == (tmp_path / "whole" / name).read_text()
    assert (tmp_path / "results/non_redundant.fa").read_text().count(">") == 2
