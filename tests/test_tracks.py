"""The paper's features, against a base-by-base count with pysam."""

import numpy as np
import pysam
import pytest

from saltus.evidence.scan import scan
from saltus.evidence.store import Evidence
from saltus.features.flanks import SiteReads
from saltus.features.tracks import POINTS, STATISTICS, TRACKS, Windows, track_features
from saltus.formats.fasta import prepare_reference
from saltus.formats.truth import read_truth


def count_tracks(reads, start):
    """One row for each position of the window, and in it one value for each track that a read alone decides."""
    counts = {name: np.zeros(POINTS) for name in (*TRACKS, "reads")}
    for read in reads:
        at = read.reference_start - (read.cigartuples[0][1] if read.cigartuples[0][0] == 4 else 0)
        placed = not read.mate_is_unmapped and read.next_reference_id == read.reference_id
        first, second = (read.is_reverse, read.mate_is_reverse)[:: 1 if read.is_read1 else -1]
        whole = {
            "reads": 1,
            "paired": read.is_paired,
            "proper_pair": read.is_proper_pair,
            "read1_unmapped": read.is_read2 and read.mate_is_unmapped,
            "read2_unmapped": read.is_read1 and read.mate_is_unmapped,
            "read1_reverse": first,
            "read2_reverse": second,
            "first_read": read.is_read1,
            "second_read": read.is_read2,
            "split": read.has_tag("SA"),
            "parallel": placed and first == second,
            "everted": placed and first != second and read.template_length * (1 if read.is_reverse else -1) > 0,
            "discordant": not read.mate_is_unmapped and not placed,
            "template_length": min(abs(read.template_length), 10_000),
            "quality": read.mapping_quality,
        }
        for operation, size in read.cigartuples:
            kind = {0: "cigar_match", 1: "cigar_insertion", 2: "cigar_deletion", 4: "cigar_soft_clip"}[operation]
            for point in range(at - start, at - start + (1 if operation == 1 else size)):
                if 0 <= point < POINTS:
                    for name, value in ({} if operation == 1 else whole).items():
                        counts[name][point] += value
                    counts[kind][point] += 1
            at += 0 if operation == 1 else size
    return counts


def test_tracks_equal_a_count_base_by_base(sample, tmp_path):
    scan(
        [sample / "reads.bam"],
        prepare_reference(sample / "reference.fa", tmp_path / "r.fa"),
        None,
        tmp_path,
        tmp_path,
        1,
        None,
    )
    evidence = Evidence(tmp_path)
    seen = set()
    for event in read_truth(sample / "truth.tsv")[:40]:
        start = event.start - POINTS // 2
        with pysam.AlignmentFile(str(sample / "reads.bam")) as file:
            nearby = file.fetch(event.chrom, start - 200, start + 300)
            counts = count_tracks([r for r in nearby if not r.is_duplicate and not r.is_unmapped], start)
        place = start + evidence.axis.origins[evidence.axis.names.index(event.chrom)]
        reads, indels = evidence.reads(place - 400, place + 400)
        reads = reads[np.abs(reads.start - place) < 400]
        reads = SiteReads(**reads.columns, site=np.zeros(len(reads), int))
        features = track_features(
            Windows(np.array([place]), np.array([place + POINTS])), reads, reads.flag & 64 > 0, indels
        )
        assert len(features) == 168
        for track in set(TRACKS) - {"long_insert", "short_insert"}:
            values = counts[track] / np.maximum(counts["reads"], 1)
            expected = [values.mean(), values.std(), np.median(values), np.subtract(*np.percentile(values, [75, 25]))]
            assert [features[f"all_{track}_{name}"][0] for name in STATISTICS] == pytest.approx(
                expected, rel=1e-3, abs=1e-3
            ), track
            seen |= {track} if values.any() else set()
        assert features["family_paired_mean"][0] == pytest.approx(features["all_first_read_mean"][0])
    assert seen >= {"cigar_deletion", "cigar_insertion", "cigar_soft_clip", "split", "discordant", "parallel"}
