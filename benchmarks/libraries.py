"""Saltus's own numpy code against the libraries that could do its work: python benchmarks/libraries.py SETS

Each job runs on one core, on fly30's data, at the size that it has in a run.
"""

import os
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pysam
from common import header, row, sets_folder, yardstick_set
from Bio.SeqIO.FastaIO import SimpleFastaParser
lazy import polars as pl

from saltus.evidence.tables import Links
from saltus.formats.batches import Batches
from saltus.formats.fasta import prepare_reference, read_fasta
from saltus.formats.parquet import to_arrow
from saltus.sample.collect import collect_evidence
from saltus.table import Groups, between, within

SITES_IN_BATCH, REACH = 200, 800


def compare(job: str, ours: Callable[[], object], library: str, theirs: Callable[[], object], times: int) -> None:
    our_time, their_time = (min(timeit.repeat(run, number=times, repeat=3)) / times for run in (ours, theirs))
    row(job, f"{1000 * our_time:.3g}", library, f"{1000 * their_time:.3g}", f"{their_time / our_time:.1f}")


def decoding(bam: Path) -> None:
    def in_batches() -> None:
        with bam.open("rb") as stream:
            for _ in Batches(stream, bam, 1).map(lambda records: records.cigars(np.arange(len(records.core)))):
                pass

    def one_by_one() -> None:
        with pysam.AlignmentFile(str(bam)) as file:
            for read in file:
                _ = read.reference_start, read.flag, read.mapping_quality, read.template_length, read.cigartuples

    compare("fields and CIGARs of a BAM", in_batches, "pysam", one_by_one, 1)


def reading_fasta(fasta: Path) -> None:
    def by_biopython() -> None:
        with fasta.open() as lines:
            for _, sequence in SimpleFastaParser(lines):
                sequence.encode()

    compare("a genome's FASTA, by pysam", lambda: list(read_fasta(fasta)), "Biopython", by_biopython, 1)


def tables(links: Links) -> None:
    frame = pl.DataFrame(to_arrow(links)).set_sorted("junction")
    places = links.junction[:: len(links) // SITES_IN_BATCH]
    sites = pl.DataFrame({"low": places - REACH, "high": places + REACH}).with_row_index("site")
    in_reach = pl.col("junction") >= pl.col("low"), pl.col("junction") <= pl.col("high")
    junctions = frame.select("junction").with_row_index("link")
    compare(
        "the links near each site of a batch",
        lambda: between(links.junction, places - REACH, places + REACH),
        "polars",
        lambda: sites.join_where(junctions, *in_reach),
        20,
    )

    site, link = between(links.junction, places - REACH, places + REACH)
    near, near_frame, by_site = links[link], frame[link].with_columns(site=site), Groups(site, len(places))
    of_clips = pl.col("mapq").filter("is_clip")
    compare(
        "four summaries of them by site",
        lambda: [
            by_site.sum(near.is_clip),
            *(f(near.mapq, near.is_clip) for f in (by_site.mean, by_site.max, by_site.min)),
        ],
        "polars",
        lambda: near_frame.group_by("site").agg(
            pl.sum("is_clip"), mean=of_clips.mean(), most=of_clips.max(), least=of_clips.min()
        ),
        20,
    )

    place = int(places[len(places) // 2])

    def clips_by_numpy() -> Links:
        at_site = links[within(links.junction, place - REACH, place + REACH)]
        return at_site[at_site.is_clip & (at_site.mapq >= 20)]

    is_wanted = pl.col("junction").is_between(place - REACH, place + REACH), pl.col("is_clip"), pl.col("mapq") >= 20
    compare("one allele's clips", clips_by_numpy, "polars", lambda: frame.filter(*is_wanted), 200)


def main(sample: Path, work: Path) -> None:
    genome = prepare_reference(sample / "reference.fa", work / "reference.fa")
    evidence = collect_evidence([sample / "reads.bam"], genome, "sample", work, 1, None)
    header("job", "ours, ms", "library", "its ms", "times as long")
    decoding(sample / "reads.bam")
    reading_fasta(sample / "reference.fa")
    tables(evidence.links(0, 1_000_000))


if __name__ == "__main__":
    os.environ["POLARS_MAX_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as scratch:
        main(yardstick_set(sets_folder(), "fly30"), Path(scratch))
