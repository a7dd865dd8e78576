"""The cohort's results, a block of sites at a time."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from saltus.alleles.stored import calls_to_arrow
from saltus.classify.taxonomy import Taxonomy
from saltus.cohort.names import name_sites
from saltus.cohort.sites import Sites
from saltus.cohort.tallies import Tallies, allele_counts
from saltus.cohort.weigh import PicturedCounts, SiteCounts
from saltus.formats.genotypes import MISSING, Cells, genotype_texts
from saltus.formats.library import write_library
from saltus.formats.parquet import column_names, described, read_table, write_frame
from saltus.formats.ploidy import POOL, Ploidy
from saltus.formats.vcf import AlleleCount, Block, write_vcf
from saltus.genotyping.genotypes import Verdicts, carries, genotype
from saltus.genotyping.likelihoods import Likelihoods
from saltus.progress import Progress, log
from saltus.table import Array
from saltus.variant import Call, Filter

CELLS_PER_BLOCK = 200_000
BLOCKS_IN_MEMORY = 50  # every sample's file is read once for so many


def write_cohort(sites_folder: Path, files: list[Path], classes: Path | None, taxonomy: Taxonomy, folder: Path) -> None:
    """`files` has each sample's counts, and `classes` is the classification of the folder's unclassified entries."""
    sites = Sites.read(sites_folder)
    calls, library = name_sites(sites.calls, sites.library, sites.built_library, classes, taxonomy)
    details, pictures, pictured = _samples_and_pictures(files, calls)
    samples = [about["summary"] | {"remarks": about["remarks"], "ploidy": about["ploidy"]} for about in details]
    names = [sample["sample"] for sample in samples]
    ploidy = np.array([Ploidy(*about["ploidy"]).of(sites.contigs) for about in details], np.int8).T
    heterozygosities = np.array([about["heterozygosity"] for about in details])
    numbers = {name: number for number, name in enumerate(sites.contigs)}
    contig = np.array([numbers[call.allele.contig] for call in calls], np.int64)
    tallies, counts, carriers = Tallies(calls, len(names)), [], []

    def blocks(genotypes: pq.ParquetWriter) -> Iterator[Block]:
        progress = Progress("Genotyping jointly", "sites", len(calls))
        for rows, likelihoods, verdicts in _read_blocks(files, len(calls)):
            cells = genotype(likelihoods, verdicts, ploidy[contig[rows]], heterozygosities)
            carriers.extend(carries(cells).sum(axis=1).tolist())
            carried = zip(calls[rows], carriers[rows], strict=True)
            calls[rows] = [call if count else replace(call, filter=Filter.NO_CARRIER) for call, count in carried]
            counts.extend(allele_counts(cells))
            block = Block(calls[rows], cells, counts[rows])
            tallies.add(block)
            genotypes.write_table(_long_table(block.calls, cells, names))
            yield block
            progress.advance(len(block.calls))

    with pq.ParquetWriter(folder / "genotypes.parquet", _SCHEMA, compression="zstd") as genotypes:
        write_vcf(folder / "cohort.vcf.gz", names, sites.contigs, blocks(genotypes))
    table = pl.DataFrame(calls_to_arrow(calls)).drop("forest_carrier", "forest_homozygous", "sure_strand", "sample")
    table = table.with_columns(contig_number=contig).hstack(pl.DataFrame(counts, _COUNTS, orient="row"))
    table = table.with_columns(
        carriers=pl.Series(carriers, dtype=pl.Int64),
        best_sample=pl.Series(pictured.tolist(), dtype=pl.String),
        picture=pl.Series(pictures.tolist(), dtype=pl.Binary),
    )
    write_frame(folder / "sites.parquet", table, {"contigs": sites.contigs, "built_library": sites.built_library})
    if library:
        write_library(folder / "library.fa", library)
    tallies.write(folder, names)
    samples = [sample | totals for sample, totals in zip(samples, tallies.by_sample(), strict=True)]
    (folder / "samples.json").write_text(json.dumps(samples, indent=1) + "\n")
    log.info("%d sites pass among %d samples", sum(call.filter == Filter.PASS for call in calls), len(names))


def _samples_and_pictures(files: list[Path], calls: list[Call]) -> tuple[list[dict[str, Any]], Array, Array]:
    """What each file says of its sample; and for each site the fullest sketch of its reads, and whose they are."""
    pictures, pictured = np.full(len(calls), b"", object), np.array([call.sample for call in calls], object)
    details, sizes = [], np.zeros(len(calls), int)
    for path in files:
        table, about = read_table(path, PicturedCounts)
        details.append(about)
        own_sizes = np.fromiter(map(len, table.picture), int)
        fuller = own_sizes > sizes
        pictures[fuller], sizes[fuller] = table.picture[fuller], own_sizes[fuller]
        pictured[fuller] = about["summary"]["sample"]
    return details, pictures, pictured


def _read_blocks(files: list[Path], sites: int) -> Iterator[tuple[slice, Likelihoods, Verdicts]]:
    """The rows of each block, and its tables by site and sample."""
    step = max(CELLS_PER_BLOCK // len(files), 1)
    for first in range(0, sites, step * BLOCKS_IN_MEMORY):
        count = min(step * BLOCKS_IN_MEMORY, sites - first)
        held: dict[str, Array] = {}
        for sample, path in enumerate(files):
            for name, column in read_table(path, SiteCounts)[0][first : first + count].columns.items():
                if name not in held:
                    held[name] = np.empty((len(files), count), column.dtype)
                held[name][sample] = column
        for start in range(0, count, step):
            stop = min(start + step, count)
            block = SiteCounts(**{name: column[:, start:stop].T.copy() for name, column in held.items()})
            likelihoods = Likelihoods(*(block.columns[name] for name in column_names(Likelihoods)))
            yield (
                slice(first + start, first + stop),
                likelihoods,
                Verdicts(block.forest_carrier, block.forest_homozygous),
            )


_COUNTS = pl.Schema(zip(AlleleCount._fields, (pl.Int64, pl.Int64, pl.Float64), strict=True))
_NAMES = pa.dictionary(pa.int32(), pa.string())
_NUMBERS = {"genotype_quality": pa.int8(), "supporting": pa.int32(), "opposing": pa.int32()}
_SHARES = dict.fromkeys(("fraction", "low", "high"), pa.float32())
_SCHEMA = pa.schema({"id": _NAMES, "sample": _NAMES, "genotype": pa.string()} | _NUMBERS | _SHARES, described({}))


def _long_table(calls: list[Call], cells: Cells, names: list[str]) -> pa.Table:
    site, sample = np.divmod(np.arange(cells.ploidy.size, dtype=np.int32), len(names))
    unseen = (cells.supporting + cells.opposing == 0).ravel()
    no_interval = unseen | (cells.ploidy != POOL).ravel()
    masks = {
        "genotype_quality": (cells.genotype == MISSING).ravel(),
        "fraction": unseen,
        "low": no_interval,
        "high": no_interval,
    }
    return pa.table(
        [
            pa.DictionaryArray.from_arrays(site, pa.array([call.id for call in calls], pa.string())),
            pa.DictionaryArray.from_arrays(sample, names),
            genotype_texts(cells),
            *(pa.array(getattr(cells, name).ravel(), mask=masks.get(name)) for name in (*_NUMBERS, *_SHARES)),
        ],
        schema=_SCHEMA,
    )
