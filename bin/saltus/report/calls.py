"""The report of a cohort, and its summary for MultiQC."""

import base64
import html
import json
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from saltus.formats.parquet import read_table
from saltus.report.parts import MOST_ROWS, Part, bars, records, section, table, text, tsv, warnings
from saltus.table import Array, Table

GENOME_BINS, NAMED_FAMILIES, CHARTED_FAMILIES = 150, 6, 30
MOST_UNCALLED = 0.2  # of the sites, before the report remarks on it
TSD_AXIS = "duplicated bases (30: or more), where both junctions are seen"
Sample = dict[str, Any]


def cohort_sections(folder: Path) -> list[Part]:
    sites, about = read_table(folder / "sites.parquet")
    samples, counts = json.loads((folder / "samples.json").read_text()), tsv(folder / "counts.tsv")
    found = sites[sites.filter == "PASS"]
    found = found.assign(family=np.where(found.family == "", "unknown", found.family))
    absent, names = int(found.is_absence.sum()), [sample["sample"] for sample in samples]
    kinds = {"insertions": found[~found.is_absence], "missing reference TEs": found[found.is_absence]}
    families = [name for name, _ in Counter(found.family.tolist()).most_common(CHARTED_FAMILIES)]
    by_family = {kind: Counter(own.family.tolist()) for kind, own in kinds.items()}
    by_sample = {
        kind: [sample[key] for sample in samples] for kind, key in zip(kinds, ("insertions", "absences"), strict=True)
    }
    exact = found[~found.is_absence & (found.uncertainty == 0)]
    return [
        section(
            "Samples",
            text(
                f"{len(found) - absent:,} insertions and {absent:,} missing reference TEs in {len(samples):,} samples."
            ),
            warnings([f"{sample['sample']}: {line}" for sample in samples for line in _warnings(sample, len(sites))]),
            records([{"sample": sample["sample"]} | _quality(sample) for sample in samples]),
        ),
        section(
            "Families and samples",
            bars(
                families, {kind: [own[name] for name in families] for kind, own in by_family.items()}, "family", "sites"
            ),
            bars(names, by_sample, "sample", "sites carried"),
            table(counts),
        ),
        section("Along the genome", _along_genome(kinds, about["contigs"])),
        section(
            "Target-site duplications and allele frequencies",
            _histogram(exact, np.minimum(exact.tsd, 30), range(31), TSD_AXIS, families),
            _spectrum(found, families),
        ),
        section(
            "Calls", text("Search by any word, sort by any column, and choose a row to see its reads."), _calls(found)
        ),
    ]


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


def _along_genome(kinds: dict[str, Table], contigs: dict[str, int]) -> Part:
    names, lengths = list(contigs), np.array(list(contigs.values()))
    origins, width = np.cumsum(lengths) - lengths, -(-lengths.sum() // GENOME_BINS)
    starts = np.arange(GENOME_BINS) * width
    contig = np.searchsorted(origins, starts, "right") - 1
    labels = [f"{names[on]}:{start - origins[on] + 1:,}" for on, start in zip(contig, starts, strict=True)]
    bins = {kind: (origins[own.contig_number] + own.start) // width for kind, own in kinds.items()}
    series = {kind: np.bincount(own, minlength=GENOME_BINS)[:GENOME_BINS].tolist() for kind, own in bins.items()}
    marks = [[origins[on] / width, names[on]] for on in np.flatnonzero(lengths > 3 * width)]
    return bars(labels, series, f"position, in bins of {width:,} bases", "sites", marks=marks, wide=True)


def _histogram(sites: Table, bins: Array, labels: Any, x: str, families: list[str]) -> Part:
    """Stacked by the commonest families."""
    named = families[:NAMED_FAMILIES]
    groups = {name: sites.family == name for name in named} | {"other families": ~np.isin(sites.family, named)}
    series = {name: np.bincount(bins[own], minlength=len(labels)).tolist() for name, own in groups.items()}
    return bars(labels, series, x, "sites")


def _spectrum(sites: Table, families: list[str]) -> Part:
    if 0 < (alleles := int(sites.alleles.max(initial=0))) <= 50:
        counted = sites[sites.allele_count > 0]
        return _histogram(counted, counted.allele_count - 1, range(1, alleles + 1), "allele count", families)
    labels = [f"{step / 20:g}" for step in range(20)]
    return _histogram(
        sites, np.minimum(sites.frequency * 20, 19).astype(int), labels, "allele frequency, from", families
    )


def _calls(sites: Table) -> Part:
    columns = {
        "id": sites.id,
        "contig": sites.contig,
        "position": np.maximum(sites.start, 1),
        "kind": np.where(sites.is_absence, "missing", "insertion"),
        "family": sites.family,
        "superfamily": sites.superfamily,
        "strand": np.array(list("-.+"))[sites.strand + 1],
        "length": sites.length,
        "TSD": sites.tsd,
        "carriers": sites.carriers,
        "frequency": sites.frequency.round(3),
        "reads shown": sites.best_sample,
    }
    pictures = [base64.b64encode(picture or b"").decode() for picture in sites.picture[:MOST_ROWS]]
    return table({name: cells.tolist() for name, cells in columns.items()}, pictures=pictures)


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
