"""The commands that classify consensus sequences."""

import logging
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option
lazy import torch

from saltus.assets import asset
from saltus.classify.limits import COHORT_THRESHOLD, DEFAULT_THRESHOLD
from saltus.cli.options import Outdir
from saltus.cli.pytorch import HOW_TO_INSTALL, provide_torch
from saltus.errors import InputError
lazy from saltus.classify.examples import read_examples
lazy from saltus.classify.model import Classifier, choose_device, load_classifier
lazy from saltus.classify.predict import classify_file
lazy from saltus.classify.serve import serve as serve_page
lazy from saltus.classify.taxonomy import Taxonomy
lazy from saltus.classify.train import Recipe, train
lazy from saltus.ltr.model import load_lineage_model
lazy from saltus.ltr.refine import with_lineages
lazy from saltus.outdir import run_results

Device = StrEnum("Device", ["auto", "cpu", "cuda"])
NetworkName = StrEnum(
    "NetworkName", ["default", "teclass2", "create", "create-cnn", "create-rnn", "inpactor-fnn", "inpactor-cnn"]
)
Size = StrEnum("Size", ["small", "paper"])
Split = StrEnum("Split", ["cluster", "species"])
Model = Annotated[Path | None, Option(help="Folder of a trained classifier. [default: the shipped one]")]
DeviceOption = Annotated[Device, Option(help="Where the network runs; auto takes a GPU if there is one.")]
Threads = Annotated[int | None, Option(min=1, help="Processor cores to use. [default: all]")]
SHIPPED = "models/classifier"


def _start_torch(threads: int | None) -> None:
    if not provide_torch():
        raise InputError(f"Classifying needs PyTorch. {HOW_TO_INSTALL}")
    torch.set_num_threads(threads or torch.get_num_threads())


def _load(model: Path | None, device: str, threads: int | None, lineages: Path | None = None) -> Classifier:
    """The shipped classifier goes on to plant lineages, and a user's does if it is given their model."""
    _start_torch(threads)
    classifier = load_classifier(model or asset(SHIPPED), choose_device(device))
    return with_lineages(classifier, load_lineage_model(lineages)) if lineages or not model else classifier


def classify(
    fasta: Annotated[Path, Argument(help="TE consensus sequences, as FASTA.")],
    outdir: Outdir,
    model: Model = None,
    threshold: Annotated[
        float, Option(min=0, max=1, help="Probability needed to go a level deeper.")
    ] = DEFAULT_THRESHOLD,
    attributions: Annotated[bool, Option("--attributions", help="With a CREATE model, say what decided.")] = False,
    lineages: Annotated[
        Path | None, Option(help="Folder of the lineage model, to add plant lineages to --model.")
    ] = None,
    device: DeviceOption = Device.auto,
    threads: Threads = None,
) -> None:
    """Classify TE consensus sequences, and write them as a library for RepeatMasker."""
    classifier = _load(model, device, threads, lineages)
    with run_results(outdir, (fasta, model, lineages)) as folder:
        classify_file(fasta, classifier, threshold, attributions, folder)


def classify_if_possible(fasta: Path, outdir: Path) -> Path | None:
    if not provide_torch():
        logging.warning("Unclassified families stay so without PyTorch. %s", HOW_TO_INSTALL)
        return None
    classify(fasta, outdir, threshold=COHORT_THRESHOLD)
    return outdir / "classification.tsv"


def train_classifier(
    fasta: Annotated[Path, Argument(help="Sequences, labelled in their headers or by --labels.")],
    outdir: Annotated[Path, Option(help="Folder for the model and its report. An unfinished run in it is resumed.")],
    labels: Annotated[Path | None, Option(help="Table with id and label, and optionally species and weight.")] = None,
    network: Annotated[NetworkName, Option(help="Which network to train.")] = NetworkName["default"],
    size: Annotated[Size, Option(help="Small trains on two cores; paper needs a GPU.")] = Size.small,
    split: Annotated[Split, Option(help="What is held out whole.")] = Split.cluster,
    epochs: Annotated[int | None, Option(min=1, help="Passes over the data. [default: the network's]")] = None,
    least_examples: Annotated[int, Option(min=1, help="A class with fewer sequences joins its parent.")] = 10,
    fine_tune: Annotated[str | None, Option(help="Start from this model folder, or from 'shipped'.")] = None,
    taxonomy: Annotated[Path | None, Option(help="Table of classes. [default: the shipped one]")] = None,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same model.")] = 1,
    device: DeviceOption = Device.auto,
    threads: Threads = None,
) -> None:
    """Train a classifier on labelled sequences, or fine-tune one."""
    _start_torch(threads)
    classes = Taxonomy(taxonomy or asset("taxonomy.tsv"))
    base = None if fine_tune is None else asset(SHIPPED) if fine_tune == "shipped" else Path(fine_tune)
    if base and base.resolve() == outdir.resolve():
        raise InputError(f"The result would overwrite the input {base}. Choose another output folder.")
    recipe = Recipe(network.value, size.value, split.value, epochs, least_examples, base, seed)
    staging = partial(run_results, inputs=(fasta, labels, taxonomy, base))
    train(
        read_examples(fasta, labels, classes), classes, recipe, outdir, device, {"training_data": fasta.name}, staging
    )


def serve(
    model: Model = None,
    host: Annotated[str, Option(help="Address to listen on. The page has no login.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="Port to listen on; 0 takes a free one.")] = 8350,
    device: DeviceOption = Device.auto,
) -> None:
    """Serve a web page that classifies pasted or uploaded FASTA."""
    classifier = _load(model, device, None)
    serve_page(classifier, host, port)
