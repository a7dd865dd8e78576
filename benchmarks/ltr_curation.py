"""Curation on simulated families of real elements: are they recovered, and at what cost? Needs hmmsearch and blastn."""

import gzip
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import edlib
import numpy as np
from common import SALTUS, header, measure, row
from corpus import read_rows
from ltr_common import DATA
from ltr_corpus import load_elements

from saltus.classify.batch import AMINO_ACIDS, SPACER, Batch
from saltus.classify.similarity import similarity_clusters
from saltus.dna import reverse_complement
from saltus.formats.fasta import read_fasta, write_fasta
from saltus.ltr.lineages import LINEAGES
from saltus.simulate.sequences import diverge

LETTERS = np.frombuffer(AMINO_ACIDS.encode(), np.uint8)


def simulate(path: Path, ancestors: list[bytes], count: int) -> None:
    """Families of very unequal size, whose copies have 0.5 to 1.5% of bases changed, and about as many in indels."""
    rng = np.random.default_rng(count)
    weights = 1 / np.arange(5, len(ancestors) + 5)
    families = rng.choice(len(ancestors), count, p=weights / weights.sum())
    copies = (diverge(rng, ancestors[family], rng.uniform(0.005, 0.015)) for family in families)
    turned = (reverse_complement(copy) if number % 2 else copy for number, copy in enumerate(copies))
    write_fasta(path, zip((f"{family}_{n}" for n, family in enumerate(families)), turned, strict=True))


def recovery(out: Path, ancestors: list[bytes]) -> list[object]:
    clusters = defaultdict(list)
    for kept in read_rows(out / "kept.tsv"):
        clusters[kept["non_redundant_id"]].append(int(kept["id"].partition("_")[0]))
    sizes = Counter(family for members in clusters.values() for family in members)
    exact = {name: members[0] for name, members in clusters.items() if members == members[:1] * sizes[members[0]]}
    errors = [
        min(edlib.align(strand, ancestors[exact[name]])["editDistance"] for strand in (text, reverse_complement(text)))
        / len(text)
        for name, text in read_fasta(out / "non_redundant.fa")
        if name in exact and len(clusters[name]) >= 3
    ]
    return [f"{len(exact)} of {len(sizes)}", f"{100 * np.mean(errors):.2f}", f"{100 * max(errors):.2f}"]


def baseline(out: Path, fasta: Path) -> tuple[float, float]:
    frames = (
        (f"{name}_{number}_{frame}", LETTERS[strand.residues[SPACER + frame : -SPACER - 2 : 3]].tobytes())
        for name, sequence in read_fasta(fasta)
        for number, strand in enumerate((Batch([sequence]), Batch([sequence]).reverse))
        for frame in range(3)
    )
    write_fasta(out / "frames.faa", frames)
    profiles = gzip.decompress((DATA / "lineages/rexdb_viridiplantae_v3.0_rebuilt.hmm.gz").read_bytes())
    (out / "rexdb.hmm").write_bytes(profiles)
    measure("makeblastdb", "-in", fasta, "-dbtype", "nucl")
    options = ["-evalue", "1e-300", "-perc_identity", 90, "-outfmt", 6, "-num_threads", 2]
    return (
        measure("hmmsearch", "--cpu", 2, "--noali", "--domtblout", "hits", "rexdb.hmm", "frames.faa", cwd=out).cpu,
        measure("blastn", "-query", fasta, "-db", fasta, *options).cpu,
    )


def main(out: Path) -> None:
    real = [
        e.sequence for e in load_elements(DATA) if e.whole and e.path in LINEAGES and 4000 < len(e.sequence) < 15_000
    ]
    real = [sequence for sequence in real if b"N" not in sequence]
    ancestors = [real[first] for first in np.unique(similarity_clusters(real), return_index=True)[1]]
    header("elements", "CPU s", "MB", "families recovered", "consensus error, mean %", "worst %")
    costs = {}
    for count in (200, 2000, 20_000):
        simulate(out / f"{count}.fa", ancestors, count)
        costs[count] = measure(SALTUS, "curate-ltr", out / f"{count}.fa", "--outdir", out, "--threads", 2)
        row(count, f"{costs[count].cpu:.0f}", costs[count].megabytes, *recovery(out, ancestors))
    header("2,000 elements", "`hmmsearch`, CPU s", "`blastn`, CPU s", "Saltus's share of both")
    search, blast = baseline(out, out / "2000.fa")
    row("", f"{search:.0f}", f"{blast:.0f}", costs[2000].cpu / (search + blast))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
