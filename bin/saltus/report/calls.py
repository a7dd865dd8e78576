"""The report of a cohort, and its summary for MultiQC."""

import base64
import html
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from saltus.formats.parquet import read_frame
from saltus.report.parts import MOST_ROWS, Part, bars, commonest, records, section, table, text, tsv, warnings
from saltus.variant import Filter

GENOME_BINS, NAMED_FAMILIES, CHARTED_FAMILIES = 150, 6, 30
LABELLED_BINS = 3  # that a contig must span for its name to fit on the axis
MOST_UNCALLED = 0.2  # of the sites, before the report remarks on it
LONGEST_CHARTED_TSD = 30
MOST_COUNTED_ALLELES, FREQUENCY_BINS = 50, 20  # a larger cohort's spectrum is by frequency
TSD_AXIS = f"duplicated bases ({LONGEST_CHARTED_TSD}: or more), where both junctions are seen"
KINDS = {"insertions": ~pl.col("is_absence"), "missing reference TEs": pl.col("is_absence")}
Sample = dict[str, Any]


def cohort_sections(folder: Path) -> list[Part]:
    sites, about = read_frame(folder / "sites.parquet")
    samples = json.loads((folder / "samples.json").read_text())
    passing = sites.filter(pl.col("filter") == Filter.PASS).with_columns(pl.col("family").replace("", "unknown"))
    families = list(commonest(passing["family"], CHARTED_FAMILIES))
    absences = int(passing["is_absence"].sum())
    summary = (
        f"{len(passing) - absences:,} insertions and {absences:,} missing reference TEs in {len(samples):,} samples."
    )
    by_family = {kind: _counts(passing.filter(is_kind)["family"], families) for kind, is_kind in KINDS.items()}
    by_sample = {
        kind: [sample[key] for sample in samples] for kind, key in zip(KINDS, ("insertions", "absences"), strict=True)
    }
    exact = passing.filter(KINDS["insertions"], pl.col("uncertainty") == 0)
    tsd = pl.col("tsd").clip(upper_bound=LONGEST_CHARTED_TSD)
    return [
        section(
            "Samples",
            text(summary),
            warnings([f"{sample['sample']}: {line}" for sample in samples for line in _warnings(sample, len(sites))]),
            records([{"sample": sample["sample"]} | _quality(sample) for sample in samples]),
        ),
        section(
            "Families and samples",
            bars(families, by_family, "family", "sites"),
            bars([sample["sample"] for sample in samples], by_sample, "sample", "sites carried"),
            table(tsv(folder / "counts.tsv")),
        ),
        section("Along the genome", _along_genome(passing, about["contigs"])),
        section(
            "Target-site duplications and allele frequencies",
            _histogram(exact, tsd, range(LONGEST_CHARTED_TSD + 1), TSD_AXIS, families),
            _spectrum(passing, families),
        ),
        section(
            "Calls", text("Search by any word, sort by any column, and choose a row to see its reads."), _calls(passing)
        ),
    ]


def _counts(values: pl.Series, wanted: Sequence[Any]) -> list[int]:
    counted = dict(values.value_counts().iter_rows())
    return [counted.get(value, 0) for value in wanted]


def _quality(sample: Sample) -> dict[str, float]:
    counts = sample["counts"]
    shares = {
        f"{name}_%": 100 * counts[name] / counts["records"]
        for name in ("unmapped", "duplicates", "clipped", "discordant")
    }
    figures = {name: sample[name] for name in ("depth", "read_length", "insert_size", "insert_sd")} | shares
    figures |= {"mismatches_%": 100 * sample["mismatch_rate"]}
    return {name: round(value, 1) for name, value in figures.items()} | {
        name: sample[name] for name in ("insertions", "absences", "heterozygous", "homozygous", "uncalled")
    }


def _warnings(sample: Sample, sites: int) -> list[str]:
    uncalled = [f"{sample['uncalled']:,} of {sites:,} sites have no reads, and no genotype."]
    return [*sample.get("remarks", []), *(uncalled if sample["uncalled"] > MOST_UNCALLED * sites else [])]


def _along_genome(sites: pl.DataFrame, contigs: dict[str, int]) -> Part:
    names, lengths = list(contigs), np.array(list(contigs.values()))
    origins, width = np.cumsum(lengths) - lengths, -(-int(lengths.sum()) // GENOME_BINS)
    starts = np.arange(GENOME_BINS) * width
    contig_of_bin = np.searchsorted(origins, starts, "right") - 1
    labels = [f"{names[on]}:{start - origins[on] + 1:,}" for on, start in zip(contig_of_bin, starts, strict=True)]
    sites = sites.with_columns(bin=(pl.Series(origins)[sites["contig_number"]] + sites["start"]) // width)
    series = {kind: _counts(sites.filter(is_kind)["bin"], range(GENOME_BINS)) for kind, is_kind in KINDS.items()}
    marks = [[origins[on] / width, names[on]] for on in np.flatnonzero(lengths > LABELLED_BINS * width)]
    return bars(labels, series, f"position, in bins of {width:,} bases", "sites", marks=marks, wide=True)


def _histogram(sites: pl.DataFrame, bin_number: pl.Expr, labels: Sequence[Any], x: str, families: list[str]) -> Part:
    """Stacked by the commonest families."""
    named, sites = families[:NAMED_FAMILIES], sites.with_columns(bin=bin_number)
    groups = {name: pl.col("family") == name for name in named} | {"other families": ~pl.col("family").is_in(named)}
    series = {name: _counts(sites.filter(in_group)["bin"], range(len(labels))) for name, in_group in groups.items()}
    return bars(labels, series, x, "sites")


def _spectrum(sites: pl.DataFrame, families: list[str]) -> Part:
    alleles = max(sites["alleles"], default=0)
    if 0 < alleles <= MOST_COUNTED_ALLELES:
        return _histogram(sites, pl.col("allele_count") - 1, range(1, alleles + 1), "allele count", families)
    labels = [f"{step / FREQUENCY_BINS:g}" for step in range(FREQUENCY_BINS)]
    bin_number = (pl.col("frequency") * FREQUENCY_BINS).cast(int).clip(upper_bound=FREQUENCY_BINS - 1)
    return _histogram(sites, bin_number, labels, "allele frequency, from", families)


def _calls(sites: pl.DataFrame) -> Part:
    shown = sites.select(
        "id",
        "contig",
        pl.col("start").clip(lower_bound=1).alias("position"),
        pl.col("is_absence").replace_strict({True: "missing", False: "insertion"}).alias("kind"),
        "family",
        "superfamily",
        pl.col("strand").replace_strict({-1: "-", 0: ".", 1: "+"}),
        "length",
        pl.col("tsd").alias("TSD"),
        "carriers",
        pl.col("frequency").round(3),
        pl.col("best_sample").alias("reads shown"),
    )
    pictures = [base64.b64encode(picture or b"").decode() for picture in sites["picture"].head(MOST_ROWS)]
    return table(shown, pictures=pictures)


def write_multiqc(cohort: Path, folder: Path) -> None:
    """Custom content. MultiQC puts names into its page as they are, so they are escaped here."""
    samples = json.loads((cohort / "samples.json").read_text())
    data = {html.escape(sample["sample"], quote=False): _quality(sample) for sample in samples}
    content = {
        "id": "saltus",
        "section_name": "Saltus",
        "description": "Library quality and TE calls",
        "plot_type": "table",
    }
    content |= {"pconfig": {"id": "saltus_samples", "title": "Saltus: samples"}, "data": data}  # type: ignore[dict-item]
    (folder / "saltus_mqc.json").write_text(json.dumps(content, indent=1) + "\n")
