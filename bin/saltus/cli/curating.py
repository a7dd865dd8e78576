"""The commands for plant LTR retrotransposons."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from saltus.cli.options import DEFAULT_THREADS, Outdir, Threads
from saltus.errors import InputError, Problems
lazy from saltus.assets import asset
lazy from saltus.classify.examples import read_examples
lazy from saltus.classify.taxonomy import Taxonomy
lazy from saltus.formats.paths import Locator
lazy from saltus.ltr.candidates import Genome, read_genomes
lazy from saltus.ltr.compare import compare_sets
lazy from saltus.ltr.curate import screen_genomes, write_libraries
lazy from saltus.ltr.model import load_lineage_model
lazy from saltus.outdir import run_results

Profiles = Annotated[Path | None, Option(help="REXdb or GyDB profiles or proteins. [default: the shipped ones]")]
ProfileLabels = Annotated[Path | None, Option(help="The classification table that goes with REXdb's FASTA.")]


def curate_ltr(
    outdir: Outdir,
    fasta: Annotated[Path | None, Argument(help="Candidate elements of one genome, as FASTA.")] = None,
    sheet: Annotated[Path | None, Option(help="Table of genomes: fasta, species, plant_family, source.")] = None,
    species: Annotated[str, Option(help="Of the one FASTA.")] = "unknown",
    plant_family: Annotated[str, Option(help="Of the one FASTA.")] = "unknown",
    profiles: Profiles = None,
    profile_labels: ProfileLabels = None,
    class2_library: Annotated[Path | None, Option(help="Class II elements to look for inside candidates.")] = None,
    threads: Threads = DEFAULT_THREADS,
) -> None:
    """Build a library of intact plant LTR retrotransposons, classified to lineage."""
    if (fasta is None) == (sheet is None):
        raise InputError("Give either one FASTA file, or --sheet.")
    genomes = [Genome(str(fasta), species, plant_family)]
    if sheet:
        with Problems() as problems:
            genomes = read_genomes(sheet, Locator.on_disk(sheet), problems)
    model = load_lineage_model(None, profiles, profile_labels)
    inputs = (sheet, class2_library, profiles, profile_labels, *(Path(genome.fasta) for genome in genomes))
    with run_results(outdir, inputs) as folder:
        write_libraries(screen_genomes(genomes, model, class2_library, outdir, threads), folder, threads)


def compare_datasets(
    fasta: Annotated[list[Path], Argument(help="Two or more data sets, labelled in their headers.")],
    outdir: Outdir,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same subsets and folds.")] = 1,
) -> None:
    """Test whether eight alignment-free learners do better on some data sets than on others."""
    if len(set(fasta)) < 2:
        raise InputError("Give two or more FASTA files to compare.")
    taxonomy = Taxonomy(asset("taxonomy.tsv"))
    with run_results(outdir, fasta) as folder:
        compare_sets({str(path): read_examples(path, None, taxonomy) for path in fasta}, folder, seed)
