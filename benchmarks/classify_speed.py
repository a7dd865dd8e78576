"""Sequences a second on two cores: `saltus classify` as a whole process, against the papers' networks.

Those two are untrained, which does not change their cost. They are timed on a sample, and without start-up.
"""

import random
import tempfile
import time
from pathlib import Path

import torch
from common import SALTUS, SHARED, header, measure, row
from corpus import load_corpus

from saltus.classify.model import NETWORKS, logits_of
from saltus.classify.taxonomy import Tree
from saltus.formats.fasta import write_fasta

# Three parents on the way to every leaf; most of CREATE's own leaves have four.
CLASSES = [
    "ClassI/LTR/Copia",
    "ClassI/LTR/Gypsy",
    "ClassI/LINE/L1",
    "ClassI/LINE/RTE",
    "ClassII/TIR/hAT",
    "ClassII/TIR/P",
    "ClassII/Helitron/a",
    "ClassII/Helitron/b",
]


def main(out: Path) -> None:
    corpus = [example.sequence for example in load_corpus(SHARED / "data/classify", lambda row: "tier" in row)]
    random.Random(1).shuffle(corpus)
    header("classifier", "sequences", "seconds", "sequences a second", "MB")
    rates = []
    for count in (10, 5000, 20_000):
        write_fasta(out / "in.fa", ((str(number), sequence) for number, sequence in enumerate(corpus[:count])))
        cost = measure(SALTUS, "classify", out / "in.fa", "--outdir", out, "--threads", 2, "--device", "cpu")
        rates.append(count / cost.wall)
        row("`saltus classify`", count, f"{cost.wall:.1f}", f"{rates[-1]:.0f}", cost.megabytes)
    torch.set_num_threads(2)
    for name, count in (("create", 192), ("teclass2", 24)):
        network = NETWORKS[name](Tree(CLASSES), NETWORKS[name].sizes["paper"])
        started = time.perf_counter()
        logits_of(network, corpus[:count])
        seconds = time.perf_counter() - started
        row(
            f"{name}, paper size",
            count,
            f"{seconds:.1f}",
            f"{count / seconds:.1f} ({rates[1] * seconds / count:.0f}x slower)",
            "",
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
