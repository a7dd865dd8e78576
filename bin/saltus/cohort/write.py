"""The cohort's results, a block of sites at a time."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from saltus.classify.taxonomy import Taxonomy
from saltus.cohort.genotype import COUNTS, OPINIONS, allele_counts, carries, genotype_sites
from saltus.cohort.names import name_sites
from saltus.cohort.sites import read_sites_folder
from saltus.formats.genotypes import MISSING, genotype_texts
from saltus.formats.library import write_library
from saltus.formats.parquet import described, read_table, write_table
from saltus.formats.ploidy import POOL, Ploidy
from saltus.formats.text import write_rows
from saltus.formats.vcf import write_vcf
from saltus.progress import Progress, log
from saltus.table import Table

CELLS_PER_BLOCK = 200_000


def write_cohort(sites_folder: Path, files: list[Path], classes: Path | None, taxonomy: Taxonomy, folder: Path) -> None:
    """`files` has each sample's counts, and `classes` is the classification of the folder's unclassified entries."""
    sites, library, about = read_sites_folder(sites_folder)
    sites, library = name_sites(sites, library, about["built_library"], classes, taxonomy)
    counts, samples, ploidy = np.zeros((len(sites), len(files), len(COUNTS + OPINIONS)), np.uint16), [], []
    picture, pictured = np.full(len(sites), b"", object), sites.best_sample.copy()
    for number, path in enumerate(files):
        table, details = read_table(path)
        counts[:, number] = np.stack([table.columns[name] for name in COUNTS + OPINIONS], axis=1)
        samples.append(details["summary"] | {"ploidy": details["ploidy"]})
        ploidy.append(np.array(Ploidy(*details["ploidy"]).of(about["contigs"]), np.int8))
        fuller = np.fromiter(map(len, table.picture), int) > np.fromiter(map(len, picture), int)
        picture[fuller], pictured[fuller] = table.picture[fuller], samples[-1]["sample"]
    names, by_contig = [sample["sample"] for sample in samples], np.stack(ploidy, axis=1)
    exposure = np.array([sample["fragments"] / max(sample["ploidy"][0], 1) for sample in samples])
    shortness = np.maximum(1 - sites.length / np.median([sample["insert_size"] for sample in samples]), 0)
    kinds, kind = np.unique(
        [f"{absent:d}{name}" for absent, name in zip(sites.is_absence, sites.family, strict=True)], return_inverse=True
    )
    carried, tallies, done = np.zeros((len(kinds), len(names)), int), np.zeros((3, len(names)), int), []

    def blocks(genotypes: pq.ParquetWriter) -> Iterator[tuple[Table, Table]]:
        progress, step = Progress("Genotyping jointly", "sites", len(sites)), max(CELLS_PER_BLOCK // len(names), 1)
        for first in range(0, max(len(sites), 1), step):
            rows = slice(first, first + step)
            cells = genotype_sites(
                counts[rows], exposure, by_contig[sites.contig_number[rows]], sites.is_absence[rows], shortness[rows]
            )
            block = sites[rows].assign(**allele_counts(cells, len(names)))
            done.append(block.assign(filter=np.where(block.carriers > 0, block.filter, "NoCarrier")))
            passes = (block.filter == "PASS").repeat(len(names))
            np.add.at(carried, kind[rows], (carries(cells) & passes).reshape(-1, len(names)))
            unseen = (cells.supporting + cells.opposing == 0) & (cells.ploidy != 0)
            tallied = [unseen, passes & (cells.genotype == 1), passes & (cells.genotype == 2)]
            tallies[:] += np.reshape(tallied, (3, -1, len(names))).sum(axis=1)
            genotypes.write_table(_long_table(block, cells, names))
            yield done[-1], cells
            progress.advance(len(block))

    with pq.ParquetWriter(folder / "genotypes.parquet", _SCHEMA, compression="zstd") as genotypes:
        write_vcf(folder / "cohort.vcf.gz", names, about["contigs"], blocks(genotypes))
    sites = Table.concat(done).assign(picture=picture, best_sample=pictured)
    contig = np.array(list(about["contigs"]), object)[sites.contig_number]
    write_table(folder / "sites.parquet", Table(contig=contig, **sites.columns), about)
    if library:
        write_library(folder / "library.fa", library)
    _write_spectrum(folder / "spectrum.tsv", sites[(sites.allele_count > 0) & (sites.filter == "PASS")])
    rows = (
        [_kind(key[0] == "1"), key[1:] or "unknown", *row] for key, row in zip(kinds, carried.tolist(), strict=True)
    )
    write_rows(folder / "counts.tsv", [["kind", "family", *names], *rows])
    absent = np.array([key[0] == "1" for key in kinds], bool)
    totals = np.vstack([carried[~absent].sum(axis=0), carried[absent].sum(axis=0), tallies]).T.tolist()
    for sample, total in zip(samples, totals, strict=True):
        sample |= dict(zip(("insertions", "absences", "uncalled", "heterozygous", "homozygous"), total, strict=True))
    (folder / "samples.json").write_text(json.dumps(samples, indent=1) + "\n")
    log.info("%d sites pass among %d samples", (sites.filter == "PASS").sum(), len(names))


_NAMES = pa.dictionary(pa.int32(), pa.string())
_NUMBERS = {"genotype_quality": pa.int8(), "supporting": pa.int32(), "opposing": pa.int32()}
_SHARES = dict.fromkeys(("fraction", "low", "high"), pa.float32())
_SCHEMA = pa.schema({"id": _NAMES, "sample": _NAMES, "genotype": pa.string()} | _NUMBERS | _SHARES, described({}))


def _long_table(sites: Table, cells: Table, names: list[str]) -> pa.Table:
    site, sample = np.divmod(np.arange(len(cells), dtype=np.int32), len(names))
    unseen, individual = cells.supporting + cells.opposing == 0, cells.ploidy != POOL
    masks = {
        "genotype_quality": cells.genotype == MISSING,
        "fraction": unseen,
        "low": unseen | individual,
        "high": unseen | individual,
    }
    return pa.table(
        [
            pa.DictionaryArray.from_arrays(site, pa.array(sites.id, pa.string())),
            pa.DictionaryArray.from_arrays(sample, names),
            genotype_texts(cells),
            *(pa.array(cells.columns[name], mask=masks.get(name)) for name in (*_NUMBERS, *_SHARES)),
        ],
        schema=_SCHEMA,
    )


def _kind(is_absence: bool) -> str:
    return "absence" if is_absence else "insertion"


def _write_spectrum(path: Path, sites: Table) -> None:
    keys = zip(
        map(_kind, sites.is_absence),
        (name or "unknown" for name in sites.family),
        sites.allele_count.tolist(),
        strict=True,
    )
    write_rows(
        path, [["kind", "family", "allele_count", "sites"], *([*key, n] for key, n in sorted(Counter(keys).items()))]
    )
