"""The pipeline in containers, in conda, on Slurm, and as the cloud would run it."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT, need, need_tool, records
from launch import command, consensus_file, need_docker, nextflow, one_bam, submitted, wrappers


def check_calls(folder, called):
    assert records(folder / "results/calls/s1.vcf.gz") == records(called / "s1.vcf.gz")


def test_docker_builds_its_image_once_and_container_overrides_it(sample, called, tmp_path):
    need_docker()
    options = [*one_bam(sample, tmp_path), "--joint", "false", "-profile", "docker"]
    nextflow(tmp_path, *options)
    check_calls(tmp_path, called)
    assert all(re.search(r"docker run .* saltus:[0-9a-f]{12} ", wrapper) for wrapper in wrappers(tmp_path))
    again = nextflow(tmp_path, *options, "-resume")
    assert "Building" not in again and submitted(again) == []
    # Bare Debian has no ps for the trace, so the first task fails if it is the image in use.
    bare = [*options, "--container", "debian:bookworm-slim"]
    assert "Command 'ps' required" in nextflow(tmp_path, *bare, launcher="nextflow-strict", succeeds=False)


@pytest.mark.parametrize("engine", ["apptainer", "singularity"])
@pytest.mark.slow
def test_apptainer_and_singularity(sample, called, tmp_path, tmp_path_factory, monkeypatch, engine):
    need_tool(engine)
    cache = tmp_path_factory.getbasetemp() / "images"
    monkeypatch.setenv(f"NXF_{engine.upper()}_CACHEDIR", str(cache))
    (tmp_path / "root.config").write_text(f"{engine}.runOptions = '--no-privs'" if os.geteuid() == 0 else "")
    nextflow(tmp_path, *one_bam(sample, tmp_path), "--joint", "false", "-profile", engine, "-c", "root.config")
    check_calls(tmp_path, called)
    assert all(f"{cache}/saltus." in wrapper for wrapper in wrappers(tmp_path))


@pytest.mark.slow
def test_conda(sample, called, tmp_path):
    need_tool("micromamba")
    # The task names its Python, since the checkout's own environment would run the pipeline too.
    (tmp_path / "mamba.config").write_text(
        "conda.useMicromamba = true\nprocess.afterScript = 'command -v python3 > python.txt'"
    )
    nextflow(tmp_path, *one_bam(sample, tmp_path), "--joint", "false", "-profile", "conda", "-c", "mamba.config")
    check_calls(tmp_path, called)
    assert {str(tmp_path / "work" / "conda") in path.read_text() for path in tmp_path.glob("work/*/*/python.txt")} == {
        True
    }


def test_slurm(sample, called, tmp_path):
    need(os.environ.get("SALTUS_TEST_PARTITION"), "A Slurm partition, named in SALTUS_TEST_PARTITION,")
    (tmp_path / "small.config").write_text(
        "process.resourceLimits = [cpus: 2, memory: 4.GB]\nexecutor.pollInterval = '1s'"
    )
    options = ["--queue", os.environ["SALTUS_TEST_PARTITION"], "--cluster_options=--comment=saltus", "--shards", 2]
    nextflow(tmp_path, *one_bam(sample, tmp_path), *options, "-profile", "slurm", "-c", "small.config")
    check_calls(tmp_path, called)
    assert all("#SBATCH --comment=saltus" in wrapper for wrapper in wrappers(tmp_path))
    assert "[SLURM] submitted process" in (tmp_path / ".nextflow.log").read_text()


@pytest.mark.slow
def test_tasks_need_only_their_staged_inputs_and_a_copy_of_bin(sample, tmp_path, monkeypatch):
    """As on the cloud. In place of docker stands a script that mounts nothing else."""
    need_docker()
    shutil.copytree(ROOT / "bin", tmp_path / "bin")
    (docker := tmp_path / "tools/docker").parent.mkdir()
    docker.write_text(f"""#!/bin/bash
[[ $1 == run ]] || exec {shutil.which("docker")} "$@"
shift
while (($#)); do [[ $1 == -v ]] && shift || kept+=("$1"); shift; done
touch isolated
exec {shutil.which("docker")} run -v "$PWD:$PWD" -v {tmp_path}/bin:{ROOT}/bin:ro "${{kept[@]}}"
""")
    docker.chmod(0o755)
    monkeypatch.setenv("PATH", f"{docker.parent}:{os.environ['PATH']}")
    (tmp_path / "copy.config").write_text("process.stageInMode = 'copy'")
    (tmp_path / "samples.csv").write_text(f"sample,fastq_1,fastq_2\ns1,{sample}/reads_1.fq.gz,{sample}/reads_2.fq.gz\n")
    (tmp_path / "library.fa").write_text(re.sub(r"#.*", "", (sample / "library.fa").read_text()))
    options = ["--input", "samples.csv", "--fasta", sample / "reference.fa", "--te_library", "library.fa"]
    tasks = submitted(nextflow(tmp_path, *options, "-profile", "docker", "-c", "copy.config"))
    assert {"ALIGN_READS", "CLASSIFY_CONSENSUS", "WRITE_REPORT"} <= set(tasks)
    assert len(list(tmp_path.glob("work/*/*/isolated"))) == len(tasks)
    assert sum(row[4] == "<INS:ME>" for row in records(tmp_path / "results/cohort/cohort.vcf.gz")) >= 45


@pytest.mark.parametrize(
    ("profile", "settings"),
    [
        ("awsbatch", ["process.executor = 'awsbatch'", "aws.batch.maxSpotAttempts = 5"]),
        ("googlebatch", ["process.executor = 'google-batch'", "google.batch.spot = true"]),
    ],
)
def test_cloud_profiles_parse(tmp_path, profile, settings):
    need_tool("nextflow")
    shown = subprocess.check_output(["nextflow", "config", ROOT, "-flat", "-profile", f"{profile},gpu"], cwd=tmp_path)
    assert set(settings) <= set(shown.decode().splitlines())


def test_push_uses_the_names_that_the_pipeline_asks_for(sample, tmp_path):
    (tmp_path / "docker").write_text(f'#!/bin/sh\n[ "$1" != push ] || echo "$2" >> {tmp_path}/pushed\n')
    (tmp_path / "docker").chmod(0o755)
    mocked = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    subprocess.run(["make", "-C", ROOT, "images", "REGISTRY=lab/tools"], env=mocked, check=True)
    (tmp_path / "trace.config").write_text(
        "trace { enabled = true; file = 'trace.tsv'; fields = 'container' }\ndocker.enabled = true"
    )
    arguments = command(*one_bam(sample, tmp_path), "--registry", "lab/tools", "-c", "trace.config")
    subprocess.run(arguments, cwd=tmp_path, env=mocked)
    image = (tmp_path / "trace.tsv").read_text().split()[1]
    assert (tmp_path / "pushed").read_text().split() == [image, image.replace("saltus:", "saltus-torch:")]


@pytest.mark.parametrize("flavour", ["", "-torch"])
def test_the_locks_agree_and_only_one_has_torch(flavour):
    pins = (ROOT / f"containers/requirements{flavour}.txt").read_text().splitlines()
    assert re.findall(r'- "(.*)"', (ROOT / f"containers/environment{flavour}.yml").read_text()) == pins
    tested = {line.partition(" ")[0] for line in (ROOT / "tests/requirements.txt").read_text().splitlines()}
    assert {pin.partition(" ")[0] for pin in pins} <= tested
    assert any(pin.startswith("torch==") for pin in pins) == bool(flavour)


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_every_locked_package_has_a_wheel_or_is_one_that_the_image_compiles(machine):
    compiled = re.search(r"here: (.*) have no wheels", (ROOT / "containers/install.sh").read_text())[1]
    options = ["--python-platform", f"{machine}-manylinux_2_36", "--only-binary", ":all:", "--no-deps"]
    options += [option for name in re.split(r", | and ", compiled) for option in ("--no-binary", name)]
    resolve = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", "--system-certs", *options]
    subprocess.run([*resolve, ROOT / "containers/requirements-torch.txt"], check=True, stdout=subprocess.DEVNULL)


@pytest.mark.slow
def test_the_torch_image_classifies_and_the_gpu_profile_asks_for_a_gpu(tmp_path):
    need_docker()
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
