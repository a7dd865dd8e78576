"""The sites folder: the cohort's sites, the library that names them, and those of its entries that lack a class."""

from pathlib import Path

import numpy as np

from saltus.cohort.families import build_families
from saltus.cohort.merge import merge_sites
from saltus.cohort.names import is_unclassified
from saltus.evidence.axis import Axis
from saltus.evidence.genome import Genome
from saltus.formats.library import Entry, read_tes, write_library
from saltus.formats.parquet import read_table, write_table
from saltus.formats.sites import read_sites
from saltus.library.reference import Reference
from saltus.progress import log
from saltus.table import Table

UNCLASSIFIED = "unclassified.fa"


def prepare_sites(calls: list[Path], given: Path | None, reference: Reference, folder: Path) -> None:
    """From samples' calls, or else from a `given` VCF."""
    library = reference.library
    if given:
        sites = read_sites(given, reference.contigs)
        sites = sites.assign(best_sample=np.full(len(sites), "", object))
    else:
        sites = merge_sites(calls, library)
    built = not library and not given
    if built:
        sites, library = build_families(sites, Genome(reference.genome, Axis(reference.contigs)))
    log.info("%d sites%s", len(sites), f" in {len(library)} families" if built else "")
    write_table(folder / "sites.parquet", sites, {"contigs": reference.contigs, "built_library": built})
    write_library(folder / "library.fa", library)
    if unclassified := [entry for entry in library if is_unclassified(entry)]:
        write_library(folder / UNCLASSIFIED, unclassified)


def read_sites_folder(folder: Path) -> tuple[Table, list[Entry], dict]:
    sites, about = read_table(folder / "sites.parquet")
    return sites, read_tes(folder / "library.fa") if (folder / "library.fa").stat().st_size else [], about
