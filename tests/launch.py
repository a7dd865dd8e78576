"""Running the pipeline with real Nextflow."""

import re
import shutil
import subprocess

from conftest import ROOT, need, need_tool
from handmade import ALU, random_dna

ODD_NAME = "it's $(a) `b`; c"


def command(*arguments, launcher="nextflow", project=ROOT):
    need_tool(launcher)
    return [launcher, "run", project, "-ansi-log", "false", *map(str, arguments)]


def nextflow(folder, *arguments, succeeds=True, **how):
    result = subprocess.run(command(*arguments, **how), cwd=folder, capture_output=True, text=True)
    assert (result.returncode == 0) == succeeds, result.stdout + result.stderr
    return result.stdout + result.stderr


def submitted(output):
    return sorted(re.findall(r"[Ss]ubmitted process > (?:\w+:)*(\w+)", output))


def inputs(sample, sheet="samples.csv"):
    return ["--input", sheet, "--fasta", sample / "reference.fa", "--te_library", sample / "library.fa"]


def one_bam(sample, folder):
    """The arguments that call `sample` as s1."""
    (folder / "samples.csv").write_text(f"sample,bam\ns1,{sample}/reads.bam\n")
    return inputs(sample)


def wrappers(folder):
    return [path.read_text() for path in folder.glob("work/*/*/.command.run")]


def need_docker():
    runs = shutil.which("docker") and subprocess.run(["docker", "info"], capture_output=True).returncode == 0
    need(runs, "A running Docker engine")


def consensus_file(folder):
    dna = random_dna(seed=1)
    (folder / "in.fa").write_text("".join(f">twin#Unknown\n{ALU}\n>r{number}\n{dna(900)}\n" for number in range(3)))
    return folder / "in.fa"
