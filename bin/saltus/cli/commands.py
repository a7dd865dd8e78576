"""The `saltus` command."""

import json
import shlex
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from saltus import __version__
from saltus.cli import classifying, curating, new_app, with_free_settings
from saltus.cli.options import DEFAULT_THREADS, Outdir, Reference, Threads
from saltus.settings import FreeSettings, Method
lazy from saltus.cohort.run import call_cohort
lazy from saltus.formats.fasta import read_start
lazy from saltus.formats.library import read_library
lazy from saltus.outdir import added_results, run_results, sample_results
lazy from saltus.report.write import write_report
lazy from saltus.sample.run import Job, call_sample
lazy from saltus.simulate.reads import Sequencing
lazy from saltus.simulate.sample import Design
lazy from saltus.simulate.sample import simulate as simulate_design
lazy from saltus.truth.evaluate import evaluate_files

app = new_app()
Library = Annotated[Path | None, Option(help="TE consensus sequences, as FASTA, EMBL or GenBank.")]
Annotation = Annotated[
    Path | None,
    Option(help="The reference's TEs, as BED, GFF3, GTF or RepeatMasker .out. [default: found from the library]"),
]
MethodOption = Annotated[
    Method | None, Option(case_sensitive=False, help="[default: both with a library, or else free]")
]
CallerModel = Annotated[Path | None, Option(help="Folder of a trained caller. [default: the shipped one]")]


def _print_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise Exit


@app.callback()
def saltus(
    version: Annotated[bool, Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    """Find and genotype transposable element (TE) insertions in short reads."""


@app.command()
@with_free_settings
def call(
    bam: Annotated[list[Path], Option(help="Reads of one sample, as BAM or CRAM. Repeat it for more lanes.")],
    reference: Reference,
    outdir: Outdir,
    settings: FreeSettings,
    library: Library = None,
    annotation: Annotation = None,
    method: MethodOption = None,
    sample: Annotated[str | None, Option(help="Name of the sample. [default: the BAM's SM]")] = None,
    ploidy: Annotated[str, Option(help="1, 2 or pool, with any exceptions: '2 chrX=1 chrY=1'.")] = "2",
    model: CallerModel = None,
    threads: Threads = DEFAULT_THREADS,
) -> None:
    """Call one sample's TE insertions and missing reference TEs."""
    job = Job(reference, library, annotation, method, model, settings, threads)
    with sample_results(outdir, (*bam, *job.inputs)) as folder:
        call_sample(job, bam, sample, ploidy, folder)


@app.command()
@with_free_settings
def cohort(
    samplesheet: Annotated[Path, Argument(help="Table with sample and bam, and optionally ploidy.")],
    reference: Reference,
    outdir: Outdir,
    settings: FreeSettings,
    library: Library = None,
    annotation: Annotation = None,
    sites: Annotated[Path | None, Option(help="VCF of sites to genotype, in place of finding them.")] = None,
    method: MethodOption = None,
    model: CallerModel = None,
    threads: Threads = DEFAULT_THREADS,
) -> None:
    """Call many samples, genotype every site in each, and write a report."""
    job = Job(reference, library, annotation, method, model, settings, threads, sites)
    parameters = {"command": shlex.join(["saltus", *sys.argv[1:]])} | asdict(settings)
    call_cohort(job, samplesheet, classifying.classify_if_possible, outdir, parameters)


@app.command()
def report(
    results: Annotated[Path, Argument(help="Folder of a cohort, a classification, a curation or a model.")],
) -> None:
    """Write report.html into a folder of results."""
    with added_results(results) as folder:
        write_report(results, folder, {})


@app.command()
def evaluate(
    calls: Annotated[Path, Argument(help="VCF of one sample.")],
    truth: Annotated[Path, Argument(help="Table of the sample's known events.")],
    window: Annotated[int, Option(min=0, help="How many bases an insertion may lie from the truth.")] = 500,
) -> None:
    """Score calls against a truth set, and print the figures as JSON."""
    print(json.dumps(evaluate_files(calls, truth, window), indent=2))


@app.command()
def simulate(
    outdir: Outdir,
    genome: Annotated[Path | None, Option(help="FASTA whose first --length bases to use. [default: invented]")] = None,
    library: Annotated[Path | None, Option(help="TE consensus sequences, as FASTA. [default: invented]")] = None,
    length: Annotated[int, Option(min=20_000, max=200_000_000, help="Bases of genome.")] = 300_000,
    insertions: Annotated[int, Option(min=0, help="TE insertions; other variants come in proportion.")] = 30,
    depth: Annotated[float, Option(min=0.1, max=1000, help="Depth of sequencing.")] = 30,
    read_length: Annotated[int, Option(min=36, max=300, help="Bases in a read.")] = 150,
    insert_size: Annotated[int, Option(min=80, max=1500, help="Median fragment length.")] = 400,
    diversity: Annotated[float, Option(min=0, max=0.05, help="Small variants per base.")] = 0.003,
    error_rate: Annotated[float, Option(min=0, max=0.05, help="Sequencing errors per base.")] = 0.003,
    chimeras: Annotated[float, Option(min=0, max=0.2, help="Share of fragments that are chimeric.")] = 0.005,
    samples: Annotated[int, Option(min=1, max=1000, help="More than one makes a cohort with a samplesheet.")] = 1,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same sample.")] = 1,
) -> None:
    """Simulate a diploid sample with known insertions: reference, library, annotation, reads and truth."""
    run = Sequencing(depth, read_length, insert_size, error_rate=error_rate, chimeras=chimeras)
    design = Design(seed, length, insertions=insertions, diversity=diversity, sequencing=run, samples=samples)
    sequence, entries = read_start(genome, length) if genome else None, read_library(library) if library else None
    with run_results(outdir, (genome, library)) as folder:
        simulate_design(design, folder, sequence, entries)


app.command()(classifying.classify)
app.command()(classifying.train_classifier)
app.command()(classifying.serve)
app.command()(curating.curate_ltr)
app.command()(curating.compare_datasets)
