"""What the benchmarks share: the yardstick's samples, its scorer, and timing."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[1]
SHARED = Path(os.environ.get("SALTUS_SHARED", ROOT.parent / "shared"))
SALTUS = Path(sys.executable).with_name("saltus")
sys.path.append(str(ROOT / "training"))  # for the corpus and the recipes
SETS = ("fly30", "fly5", "fly54bp", "fly125bp", "human30", "yeast20")


class Cost(NamedTuple):
    cpu: float  # user and system seconds, child processes included
    wall: float
    megabytes: int


def sets_folder() -> Path:
    """The one argument of every benchmark: where the yardstick's samples are, or should be built."""
    if not (SHARED / "yardstick").exists():
        sys.exit(f"Skipped: {SHARED} has no yardstick. Set SALTUS_SHARED.")
    if len(sys.argv) != 2:
        sys.exit(f"Usage: {sys.argv[0]} FOLDER")
    return Path(sys.argv[1]).resolve()


def yardstick_set(sets: Path, name: str, variant: str = "", *settings: str) -> Path:
    folder = sets / (variant or name)
    if not (folder / "reads.bam.bai").exists():
        subprocess.run([sys.executable, SHARED / "yardstick" / "make.py", name, folder, *settings], check=True)
    return folder


def measure(*command: object, cwd: Path | None = None, all_memory: bool = False) -> Cost:
    """Memory is the largest process's peak, or with `all_memory` that of all together, shared pages counted once."""
    started, together = time.perf_counter(), 0
    process = subprocess.Popen(list(map(str, command)), cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while not (ended := os.wait4(process.pid, os.WNOHANG * all_memory))[0]:
        together = max(together, _kilobytes(process.pid))
        time.sleep(0.2)
    _, status, usage = ended
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), process.args)
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - started, max(together, usage.ru_maxrss) // 1024)


def _kilobytes(pid: int) -> int:
    try:
        own = re.findall(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
    except OSError:  # it has just ended
        return 0
    return sum(map(int, own)) + sum(_kilobytes(int(child)) for child in children)


def call(sample: Path, outdir: Path, *options: object, bam: Path | None = None, all_memory: bool = False) -> Cost:
    """Leaves outdir/sample.vcf.gz."""
    inputs = ["--bam", bam or sample / "reads.bam", "--reference", sample / "reference.fa"]
    return measure(SALTUS, "call", *inputs, "--sample", "sample", "--outdir", outdir, *options, all_memory=all_memory)


def with_library(sample: Path, annotated: bool = True) -> list[object]:
    return ["--library", sample / "library.fa", *(["--annotation", sample / "reference_tes.bed"] if annotated else [])]


def score(mode: str, truth: Path, vcf: Path) -> dict[str, Any]:
    command: list[Any] = [sys.executable, SHARED / "yardstick" / "score.py", mode, truth, vcf]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def header(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))
