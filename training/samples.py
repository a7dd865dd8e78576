"""The simulated samples that the shipped caller learns from."""

import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from saltus.align.aligner import align, build_index
from saltus.dna import NORMALIZE, reverse_complement
from saltus.formats.annotation import Copy, read_annotation
from saltus.formats.fasta import read_fasta
from saltus.formats.library import read_library
from saltus.formats.text import read_lines
from saltus.simulate.reads import Sequencing
from saltus.simulate.sample import Design, simulate
from saltus.simulate.sequences import log_uniform


@dataclass(frozen=True)
class Source:
    """A stretch of real genome to draw windows from. None overlaps a region or strain that Saltus is scored on."""

    genome: str
    start: int
    end: int
    library: str | None  # None: each annotated family's longest copy stands for it
    annotation: str | None = None


FLY, HUMAN, CHR21 = "fly_r5_2R", "human_grch37", "human_grch38_chr21_2Mb"
SOURCES: list[Source | None] = [
    Source(f"{FLY}/ref.fa.gz", 0, 2_000_000, f"{FLY}/library.fa.gz", f"{FLY}/te.blastn.bed.gz"),
    Source(f"{HUMAN}/ref.fa.gz", 6_000_000, 18_000_000, f"{HUMAN}/library.fa.gz", f"{HUMAN}/te.blastn.bed.gz"),
    Source(f"{FLY}/ref.fa.gz", 12_000_000, 21_100_000, f"{FLY}/library.fa.gz"),
    Source("arabidopsis_chr1/ref.fa.gz", 9_000_000, 21_000_000, None, "arabidopsis_chr1/te.bed.gz"),
    Source(f"{HUMAN}/ref.fa.gz", 6_000_000, 18_000_000, f"{HUMAN}/library.fa.gz"),
    Source("yeast_pairs/YPS128.fa.gz", 0, 11_500_000, "yeast_pairs/library.fa.gz"),
    Source(f"{FLY}/ref.fa.gz", 0, 2_000_000, f"{FLY}/library.fa.gz"),
    Source(f"{CHR21}/ref.fa.gz", 0, 2_000_000, f"{CHR21}/library.fa.gz", f"{CHR21}/te.bed.gz"),
    Source("rice_chr3_2Mb/ref.fa.gz", 0, 2_000_000, "rice_chr3_2Mb/library.fa.gz"),
    Source(f"{HUMAN}/ref.fa.gz", 6_000_000, 18_000_000, f"{HUMAN}/library.fa.gz"),
    None,  # invented genome and library
]
MARK_DUPLICATES = (
    "samtools fixmate -u -m - - | samtools sort -u - | samtools markdup --output-fmt bam,level=1 - reads.bam"
)
READS = "reads_1.fq.gz reads_2.fq.gz"
ALIGNERS = {
    "bwa": f"bwa index reference.fa && bwa mem reference.fa {READS}",
    "bwa -Y": f"bwa index reference.fa && bwa mem -Y reference.fa {READS}",
    # The aligner of the 1000 Genomes Project. It rescues mates, and clips poor ends whether they match or not.
    "bwa aln": "bwa index reference.fa && for end in 1 2; do bwa aln -q 15 reference.fa reads_$end.fq.gz > $end.sai; "
    f"done && bwa sampe reference.fa 1.sai 2.sai {READS}",
    "minimap2": f"minimap2 -t 1 -ax sr reference.fa {READS}",
    "bowtie2": "bowtie2-build -q reference.fa bt && "
    "bowtie2 --fast-local -X 1200 -x bt -1 reads_1.fq.gz -2 reads_2.fq.gz",
}
ALIGNER_CYCLE = ["bwa", "minibwa", "bwa", "minimap2", "bwa -Y", "minibwa", "bwa", "minimap2", "bwa", "minibwa"]
BOWTIE2 = (7, 37, 77)  # few samples, since it takes five times as long as the others
# Sample numbers; the rest are plain whole genomes.
TARGETED, REPEAT_RICH, SINGLE_END, OLD_RUNS = range(18), range(18, 42), range(42, 52), range(52, 62)
SAMPLES = 110
BASES_SEQUENCED = 24_000_000  # per sample, so that deep samples are short and each costs about the same


def draw_design(rng: np.random.Generator, seed: int) -> Design:
    depth = log_uniform(rng, 4, 70)
    read_length = int(rng.choice([50, 60, 75, 100, 100, 125, 150, 150, 150, 250]))
    length = int(np.clip(BASES_SEQUENCED / depth, 500_000, 1_950_000))
    sequencing = Sequencing(
        depth=depth,
        read_length=read_length,
        insert_size=int(rng.uniform(max(170, 1.15 * read_length), 580)),
        insert_spread=rng.uniform(0.1, 0.35),
        unevenness=rng.uniform(0.05, 0.4),
        gc_bias=rng.choice([0, 0.2, 0.7]),
        captured=seed % 13 == 3,
        error_rate=log_uniform(rng, 0.001, 0.012),
        chimeras=log_uniform(rng, 0.001, 0.025),
        duplicates=rng.uniform(0, 0.12),
        failed_tails=log_uniform(rng, 0.001, 0.04),
    )
    return Design(
        seed=seed,
        length=length,
        insertions=int(length / rng.uniform(6000, 12_000)),
        active_families=int(log_uniform(rng, 4, 40)),
        recent_copies_per_mb=int(log_uniform(rng, 15, 120)),
        diversity=log_uniform(rng, 0.0007, 0.015),
        unassembled=float(rng.choice([0, 0.01, 0.04, 0.1])),
        mosaic=float(rng.choice([0, 0, 0.15, 0.3])) if depth > 15 else 0,
        sequencing=sequencing,
    )


def as_targeted(rng: np.random.Generator, design: Design, captured: bool) -> Design:
    """Exomes and slices, where clipped reads are nearly all the evidence that there is."""
    run = replace(design.sequencing, read_length=int(rng.choice([100, 125, 150])), captured=captured)
    if captured:
        run = replace(run, insert_size=int(rng.uniform(150, 240)))
    return replace(design, insertions=design.length // 5000, mosaic=0.25 * (run.depth > 12), sequencing=run)


def with_artefacts(rng: np.random.Generator, design: Design) -> Design:
    """What recurs at the same places in real runs."""
    run = replace(design.sequencing, slippage=rng.choice([0, 0.3, 0.6, 0.9]), dark_sites=rng.choice([0, 0, 0.05, 0.3]))
    megabases = design.length / 1e6
    return replace(
        design,
        sequencing=run,
        minisatellites=round(megabases * rng.choice([5, 15, 40])),
        stray_hosts=round(megabases * rng.choice([0, 0, 20, 80])),
    )


def as_old_run(rng: np.random.Generator, design: Design) -> Design:
    """Few, short reads with poor ends, in lanes of different lengths."""
    run = replace(
        design.sequencing,
        depth=rng.uniform(4, 12),
        read_length=int(rng.choice([51, 76, 76, 101])),
        insert_size=int(rng.uniform(180, 420)),
        insert_spread=rng.uniform(0.06, 0.25),
        poor_ends=rng.uniform(0.1, 0.7),
        short_lanes=rng.choice([0, 0.3, 0.6]),
        dark_sites=0,
    )
    return replace(design, length=1_200_000, insertions=120, stray_hosts=150, mosaic=0, sequencing=run)


def load_window(
    rng: np.random.Generator, data: Path, source: Source, length: int
) -> tuple[bytes, list[tuple[str, bytes]], list[Copy] | None]:
    contigs = dict(read_fasta(data / source.genome))
    genome = b"".join(contigs.values()).translate(NORMALIZE)
    copies = []
    if source.annotation:
        lines = read_lines(data / source.annotation)
        not_tes = {line.split()[3] for line in lines if "Simple_repeat" in line or "Low_complexity" in line}
        lengths = {name: len(sequence) for name, sequence in contigs.items()}
        copies = [c for c in read_annotation(data / source.annotation, lengths, []) if c.family not in not_tes]
    if source.library:
        library = read_library(data / source.library)
    else:
        longest = {c.family: c for c in sorted(copies, key=lambda c: c.end - c.start) if c.end - c.start < 9000}
        library = [
            (family, reverse_complement(genome[c.start : c.end]) if c.strand == "-" else genome[c.start : c.end])
            for family, c in longest.items()
        ]
    start = int(rng.integers(source.start, source.end - length))
    inside = [
        c._replace(start=c.start - start, end=c.end - start)
        for c in copies
        if start <= c.start < c.end <= start + length
    ]
    return genome[start : start + length], library, inside or None


def build_sample(number: int, data: Path, folder: Path) -> None:
    """Leave reads.bam, reference.fa, library.fa, reference_tes.bed and truth.tsv in `folder`."""
    rng = np.random.default_rng([2027, number])
    design = draw_design(rng, seed=1000 + number)
    source = SOURCES[number % len(SOURCES)]
    targeted = number in TARGETED
    if targeted:
        source, design = SOURCES[(1, 2, 4, 1, 3)[number % 5]], as_targeted(rng, design, captured=number % 3 > 0)
    if number in REPEAT_RICH:
        source = SOURCES[(0, 5, 6, 5, 3, 2)[number % 6]]
        design = replace(design, conversions=0.6, mosaic=0, recent_copies_per_mb=2 * design.recent_copies_per_mb)
    if number in SINGLE_END:
        design = replace(design, sequencing=replace(design.sequencing, read_length=(100, 125, 150)[number % 3]))
    design = with_artefacts(rng, design)
    if number in OLD_RUNS:
        source, design = SOURCES[(1, 4, 0, 1, 7)[number % 5]], as_old_run(rng, design)
    simulate(design, folder, *(load_window(rng, data, source, design.length) if source else (None, None, None)))
    aligner = ALIGNER_CYCLE[number % len(ALIGNER_CYCLE)]
    if number in BOWTIE2:
        aligner = "bowtie2"
    if number in SINGLE_END:
        aligner = "minibwa"
    if number in OLD_RUNS:
        aligner = "bwa aln" if number % 3 else "bwa"
    if aligner == "minibwa":
        build_index(folder / "reference.fa", folder, threads=1)
        files = [folder / name for name in READS.split()]
        lanes = [[file] for file in files] if number in SINGLE_END else [files]
        align(lanes, folder, "sample", folder / "reads.bam", threads=1)
    else:
        command = f"{ALIGNERS[aligner]} | {MARK_DUPLICATES}"
        subprocess.run(["bash", "-o", "pipefail", "-c", command], cwd=folder, check=True, capture_output=True)
    # A slice of a BAM lacks the mates that lie elsewhere, and some pipelines drop such pairs whole.
    if (number % 7 == 4 and number not in SINGLE_END) or (targeted and not design.sequencing.captured):
        (folder / "reads.bam").rename(folder / "whole.bam")
        keep = "flag.proper_pair" if targeted else "flag.proper_pair || flag.read1"
        subprocess.run(["samtools", "view", "-1", "-e", keep, "-o", "reads.bam", "whole.bam"], cwd=folder, check=True)
    for path in folder.iterdir():
        if path.name not in ("reads.bam", "reference.fa", "library.fa", "reference_tes.bed", "truth.tsv"):
            path.unlink()
    (folder / "design.txt").write_text(f"{aligner}\n{source}\n{design}\n")
