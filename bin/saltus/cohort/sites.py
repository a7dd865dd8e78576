"""The sites folder: the cohort's sites, the library that names them, and those of its entries that lack a class."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from saltus.alleles.resolve import Resolver
from saltus.alleles.stored import calls_to_arrow, read_calls
from saltus.cohort.families import build_families
from saltus.cohort.merge import SURE, merge_calls
from saltus.cohort.names import is_unclassified, with_annotated_classes
from saltus.cohort.pool import pooled_sites
from saltus.cohort.variants import Codes, Members
from saltus.events.duplicates import vacated_places
from saltus.evidence.axis import Axis
from saltus.evidence.genome import Genome
from saltus.files import scratch
from saltus.formats.library import Entry, read_tes, write_library
from saltus.formats.parquet import read_arrow, read_table, write_arrow, write_table
from saltus.formats.sites import read_sites
from saltus.formats.vcf import site_order, with_ids
from saltus.library.reference import Reference
from saltus.progress import log
from saltus.variant import Call, Filter, Structure

UNCLASSIFIED = "unclassified.fa"


@dataclass(frozen=True)
class Sites:
    calls: list[Call]  # in the VCF's order
    members: Members
    contigs: dict[str, int]
    library: list[Entry]
    built_library: bool

    def write(self, folder: Path) -> None:
        about = {"contigs": self.contigs, "built_library": self.built_library}
        write_arrow(folder / "sites.parquet", calls_to_arrow(self.calls), about)
        write_table(folder / "members.parquet", self.members, {})
        write_library(folder / "library.fa", self.library)
        if unclassified := [entry for entry in self.library if is_unclassified(entry)]:
            write_library(folder / UNCLASSIFIED, unclassified)

    @staticmethod
    def read(folder: Path) -> Sites:
        calls, about = read_calls(folder / "sites.parquet")
        members = read_table(folder / "members.parquet", Members)[0]
        library = read_tes(folder / "library.fa") if (folder / "library.fa").stat().st_size else []
        return Sites(calls, members, about["contigs"], library, about["built_library"])


def prepare_sites(calls: list[Path], given: Path | None, reference: Reference, folder: Path, threads: int) -> None:
    """From samples' calls, or else from a `given` VCF."""
    if given:
        none = np.array([], np.int64)
        sites = Sites(
            read_sites(given, reference.contigs), Members(none, none), reference.contigs, reference.library, False
        )
    else:
        # Ties go to the first sample, so the order must not be the samplesheet's.
        by_name = sorted(calls, key=lambda path: read_arrow(path, [])[1]["sample"])
        sites = _merged_sites(by_name, reference, threads)
    sites = replace(sites, calls=with_annotated_classes(sites.calls, reference.classes))
    log.info("%d sites%s", len(sites.calls), f" in {len(sites.library)} families" if sites.built_library else "")
    sites.write(folder)


def _merged_sites(files: list[Path], reference: Reference, threads: int) -> Sites:
    contigs, library = reference.contigs, reference.library
    genome, codes = Genome(reference.genome, Axis(contigs)), Codes(list(contigs), [entry.name for entry in library])
    merged, members = merge_calls(files, codes, library)
    calls = pooled_sites(files, codes, merged, members, Resolver(reference, genome), threads)
    calls = _without_echoes(calls)
    if not reference.library:
        with scratch(reference.folder.parent) as work:
            calls, library = build_families(calls, genome, threads, work)
    order = site_order(calls, contigs)
    members = Members(members.key, np.argsort(order)[members.site])
    return Sites(with_ids([calls[number] for number in order]), members, contigs, library, not reference.library)


def _without_echoes(sites: list[Call]) -> list[Call]:
    """Carriers of a missing copy can leave a weak insertion at its edge, where they missed the absence."""
    places = vacated_places(site for site in sites if Structure.replaced not in site.allele.structure)

    def is_echo(site: Call) -> bool:
        weak = site.filter == Filter.PASS and site.quality < SURE
        return weak and not site.allele.is_absence and (site.allele.contig, site.allele.start) in places

    return [replace(site, filter=Filter.DUPLICATE) if is_echo(site) else site for site in sites]
