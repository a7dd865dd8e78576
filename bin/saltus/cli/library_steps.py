"""The pipeline's steps for classifying and curating."""

from pathlib import Path

from saltus.classify.limits import COHORT_THRESHOLD, DEFAULT_THRESHOLD
from saltus.cli import classifying
from saltus.cli.steps import Named
from saltus.files import new_folder
lazy from saltus.classify.results import gather, split_input
lazy from saltus.ltr.candidates import Genome
lazy from saltus.ltr.curate import read_screened, screen_genomes, write_libraries, write_screened
lazy from saltus.ltr.model import load_lineage_model


def split_consensus(fasta: Path, output: Named, bases: int = 20_000_000) -> None:
    split_input(fasta, new_folder(output), bases)


def classify_consensus(
    fasta: Path,
    model: Named,
    output: Named,
    lineages: Path | None = None,
    threshold: float | None = None,
    of_cohort: bool = False,
    attributions: bool = False,
    device: classifying.Device = classifying.Device.cpu,
    threads: int = 1,
) -> None:
    if threshold is None:
        threshold = COHORT_THRESHOLD if of_cohort else DEFAULT_THRESHOLD
    classifying.classify(fasta, output, model, threshold, attributions, lineages, device, threads)


def gather_classes(parts: list[Path], fasta: Named, output: Named) -> None:
    gather(fasta, parts, new_folder(output))


def screen_ltr(
    fasta: Path,
    model: Named,
    output: Named,
    species: str = "",
    plant_family: str = "",
    source: str = "",
    profiles: Path | None = None,
    profile_labels: Path | None = None,
    class2_library: Path | None = None,
    threads: int = 1,
) -> None:
    genome = Genome(str(fasta), species, plant_family, source)
    lineages = load_lineage_model(model, profiles, profile_labels)
    write_screened(output, screen_genomes([genome], lineages, class2_library, output.parent, threads))


def build_ltr_library(screened: list[Path], output: Named, threads: int = 1) -> None:
    write_libraries([element for path in screened for element in read_screened(path)], new_folder(output), threads)
