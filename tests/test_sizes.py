"""Insert sizes and read lengths are those of the genome's reads, wherever these stand in the file."""

from collections import Counter
from dataclasses import replace

import pysam
import pytest
from drawn import pair, pairs, scanned, write_bam, write_reference

from saltus.errors import InputError
from saltus.evidence import scan, sizes
from saltus.formats import batches

# Inserts of 400 +- 30 are concordant up to about 513. Of these two, the first is only just discordant.
LONG = pair("long", "one", 500, 560) + pair("far", "one", 9000, 5000)
GENOME = pairs("one", 3000) + pairs("two", 1500) + LONG


@pytest.fixture(autouse=True)
def small_scale(monkeypatch):
    """So that a few thousand reads are many batches, and more than are sampled."""
    monkeypatch.setattr(batches, "BLOCKS_AT_ONCE", 2)
    monkeypatch.setattr(scan, "OPENING_READS", 1000)
    monkeypatch.setattr(sizes, "MOST_SAMPLED", 12_000)


def discordant_sizes(evidence, contig="one"):
    signals = evidence.signals()
    own = signals[signals.discordant & (signals.start >= evidence.axis.origin_of[contig])]
    return sorted(own.tlen[own.tlen > 0].tolist())


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(("insert", "length", "mapq"), [(150, 50, 60), (900, 100, 60), (150, 100, 0)])
def test_a_pile_at_the_start_does_not_matter(tmp_path, insert, length, mapq, threads):
    pile = pairs("chrM", 9000, insert, length=length, mapq=mapq)
    evidence = scanned(write_bam(tmp_path / "r.bam", pile + GENOME), threads=threads)
    summary = evidence.summary
    assert (summary.read_length, summary.insert_size) == (100, pytest.approx(400, abs=4))
    assert (summary.insert_sd, summary.depth) == (pytest.approx(30, abs=3), pytest.approx(15, abs=1))
    assert discordant_sizes(evidence)[-2:] == [560, 5000] and len(discordant_sizes(evidence)) < 6


def test_pairs_that_are_not_surely_placed_are_not_measured(tmp_path):
    summary = scanned(write_bam(tmp_path / "r.bam", pairs("one", 6000, 1200, 300, mapq=3) + GENOME)).summary
    assert (summary.insert_size, summary.longest_insert) == (pytest.approx(400, abs=4), pytest.approx(513, abs=15))


def test_each_read_group_has_its_own_limit_though_it_starts_late(tmp_path):
    short = pairs("two", 1500, 150, 10, length=36, group="b") + pair("odd", "two", 700, 300, 36, group="b")
    evidence = scanned(write_bam(tmp_path / "r.bam", GENOME + short, {"a": "s", "b": "s"}))
    assert evidence.summary.read_length == 100
    assert discordant_sizes(evidence, "two")[0] == 300 and len(discordant_sizes(evidence, "two")) < 4
    assert evidence.summary.counts["discordant"] == 2 * len(discordant_sizes(evidence))


def test_the_files_form_changes_nothing(tmp_path):
    lines = pairs("chrM", 4000, 150) + GENOME
    bam, unsorted = write_bam(tmp_path / "r.bam", lines), write_bam(tmp_path / "u.bam", lines[::-1], ordered=False)
    reference = write_reference(tmp_path / "r.fa")
    pysam.view("-C", "-T", str(reference), "-o", str(tmp_path / "r.cram"), str(bam), catch_stdout=False)
    found = [scanned(bam), scanned(unsorted), scanned(tmp_path / "r.cram", threads=2)]
    one, *others = ((replace(own.summary, batches=[]), discordant_sizes(own, "chrM")) for own in found)
    assert others == [one, one]


def test_a_pile_is_cut_down_and_a_sample_of_nothing_but_piles_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(scan, "MOST_READS", 100)
    pile = pairs("chrM", 4000, 150)
    evidence = scanned(write_bam(tmp_path / "r.bam", pile + GENOME))
    starts = evidence.reads(0, evidence.axis.size)[0].start
    assert max(Counter(starts // 200).values()) == 100
    assert (starts >= evidence.axis.origin_of["one"]).sum() > 0.99 * len(GENOME)
    with pytest.raises(InputError, match="subsample"):
        scanned(write_bam(tmp_path / "deep.bam", pile))
