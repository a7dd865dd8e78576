"""TranSurVeyor's five steps, one by one."""

import random

import numpy as np
import pysam
import pytest
from handmade import random_dna, reverse_complement
from hypothesis import given
from hypothesis import strategies as st

from saltus.alleles.assemble import Read, assemble_end, close
from saltus.evidence.tables import LEFT, RIGHT
from saltus.features.transpositions import positive_to_negative
from saltus.formats.fasta import prepare_reference
from saltus.free.clips import clip_consensus, stack_clips
from saltus.free.discover import cluster_anchors, stable_links
from saltus.free.remap import Region, remap
from saltus.sample.collect import collect_evidence
from saltus.settings import FreeSettings

dna = random_dna(seed=2)
ONE, TWO = dna(6000), dna(3000)
DEFAULTS = FreeSettings()


def read(name, start, cigar="100M", flag=0, contig="one", bases=None, mate=("*", -1), tlen=0, mapq=60, nm=0):
    bases = bases or {"one": ONE, "two": TWO}[contig][start : start + 100]
    fields = (name, flag, contig, start + 1, mapq, cigar, mate[0], mate[1] + 1, tlen, bases, "I" * len(bases))
    return "\t".join(map(str, fields)) + f"\tNM:i:{nm}\n"


def pair(name, start, mate_start, mate_contig="one", reverse=False, mate_mapq=60, **first):
    tlen = mate_start + 100 - start if mate_contig == "one" else 0
    return read(name, start, flag=0x51 if reverse else 0x61, mate=(mate_contig, mate_start), tlen=tlen, **first) + read(
        name, mate_start, "100M", 0xA1 if reverse else 0x91, mate_contig, None, ("one", start), -tlen, mate_mapq
    )


BACKGROUND = "".join(pair(f"b{n}", 4000 + 9 * n, 4200 + 9 * n + n % 40) for n in range(100))


def links_of(tmp_path, sam, settings=DEFAULTS):
    """No record has an MC or MQ tag."""
    (tmp_path / "in.sam").write_text(f"@SQ\tSN:one\tLN:6000\n@SQ\tSN:two\tLN:3000\n{BACKGROUND}{sam}")
    (tmp_path / "in.fa").write_text(f">one\n{ONE}\n>two\n{TWO}\n")
    pysam.sort("-o", str(tmp_path / "in.bam"), str(tmp_path / "in.sam"))
    reference = prepare_reference(tmp_path / "in.fa", tmp_path / "reference.fa")
    evidence = collect_evidence([tmp_path / "in.bam"], reference, "s", tmp_path, 1, settings)
    return evidence, evidence.links(0, evidence.axis.size)


def on_contigs(evidence, places):
    return [(evidence.axis.names[contig], int(at)) for contig, at in zip(*evidence.axis.locate(places), strict=True)]


def test_1_discordant_pairs_anchor_at_their_surer_read(tmp_path):
    sam = pair("elsewhere", 1000, 500, "two", mate_mapq=0) + pair("far", 1500, 3500, mate_mapq=3)
    evidence, links = links_of(tmp_path, sam + pair("concordant", 2000, 2220))
    stable = links[stable_links(links, DEFAULTS)]
    assert len(links) == 4
    assert on_contigs(evidence, stable.junction) == [("one", 1100), ("one", 1600)]
    assert on_contigs(evidence, stable.target) == [("two", 500), ("one", 3500)]
    assert stable.sequence.tolist() == [TWO[500:600].encode(), ONE[3500:3600].encode()]


def test_1_a_hard_clip_takes_its_bases_from_the_primary_record(tmp_path):
    bases = ONE[960:1000] + reverse_complement(TWO[700:760])
    sam = read("r", 700, "60M40S", 0x10, "two", reverse_complement(bases)) + read(
        "r", 960, "40M60H", 0x800, bases=bases[:40]
    )
    evidence, links = links_of(tmp_path, sam)
    assert on_contigs(evidence, links.junction[:1]) == [("one", 1000)]
    assert links.sequence[0] == bases[40:].encode()


def test_1_a_clip_consensus_outvotes_errors_and_is_realigned(tmp_path):
    inserted = reverse_complement(TWO[1200:1300])
    sam = ""
    for number, size in enumerate((20, 45, 48, 50)):
        clip = inserted[:size]
        clip = clip[: 5 + 10 * number] + "N" + clip[6 + 10 * number :]
        sam += read(f"c{number}", 900 + size, f"{100 - size}M{size}S", bases=ONE[900 + size : 1000] + clip)
    evidence, links = links_of(tmp_path, sam + read("lone", 2000, "50M50S", bases=ONE[2000:2050] + TWO[:50]))
    (stack,) = stack_clips(links, np.ones(len(links), bool), DEFAULTS)
    assert (
        clip_consensus(LEFT, links.junction[stack].tolist(), links.sequence[stack].tolist()) == inserted[:50].encode()
    )
    assert on_contigs(evidence, links.realigned[stack]) == [("two", 1250)] * 4
    assert links.realigned_reverse[stack].all() and links.realigned[-1] == -1


def substituted(bases, positions):
    return "".join({"A": "C"}.get(base, "A") if at in positions else base for at, base in enumerate(bases))


@pytest.mark.parametrize(("carriers", "errors", "dropped"), [(0, 6, True), (5, 6, False), (2, 6, True), (0, 4, False)])
def test_2_mismatches_count_only_if_too_few_reads_share_them(tmp_path, carriers, errors, dropped):
    variant = substituted(ONE[1000:1100], range(10, 10 + 12 * errors, 12))
    pile = "".join(
        read(f"p{n}", 1000, bases=variant if n < carriers else None, nm=errors * (n < carriers)) for n in range(10)
    )
    sam = pile + pair("suspect", 1000, 500, "two", bases=variant, nm=errors)
    assert links_of(tmp_path, sam)[1].misaligned.tolist() == [dropped, False]
    assert not links_of(tmp_path, sam, FreeSettings(max_error_rate=1))[1].misaligned.any()


def region(start, sequence):
    return Region(start, start + len(sequence), False, sequence.encode())


SOURCE = dna(600)
PIECES = [SOURCE[at : at + 64].encode() for at in range(100, 400, 6)]
REGIONS = [
    region(1000, SOURCE[:300] + dna(300)),
    region(2000, substituted(SOURCE, range(0, 600, 25))),
    region(3000, SOURCE),
    region(4000, dna(600)),
]


@pytest.mark.parametrize("pieces", [PIECES, PIECES[::5]], ids=["sampled", "all"])
def test_3_remapping_picks_the_copy_that_explains_all_pieces(pieces):
    placements, base_share = remap(pieces, REGIONS, region(9000, dna(600)), DEFAULTS)
    assert (placements[0].region.start, placements[0].total, base_share) == (3000, 64 * len(pieces), 0)
    assert placements[0].edge == 3000 + SOURCE.index(pieces[-1].decode()) + 64
    assert remap(pieces, REGIONS, region(9000, dna(600)), DEFAULTS)[0] == placements


def test_3_pieces_that_fit_beside_their_anchors_fail_the_base_region_test():
    nearly = region(9000, substituted(SOURCE, [200]))
    assert remap(PIECES, REGIONS, nearly, DEFAULTS)[1] > DEFAULTS.base_ratio
    assert remap(PIECES, REGIONS, REGIONS[1], DEFAULTS)[1] < DEFAULTS.base_ratio


def test_4_anchors_that_face_one_site_make_one_cluster(tmp_path):
    sam = "".join(pair(f"l{n}", 800 + 20 * n, 100 + 500 * n, "two", mate_mapq=0) for n in range(5))
    sam += "".join(pair(f"r{n}", 1010 + 20 * n, 200 + 500 * n, "two", reverse=True, mate_mapq=0) for n in range(4))
    sam += "".join(pair(f"next{n}", 2500 + 30 * n, 900, "two", mate_mapq=0) for n in range(3))
    evidence, links = links_of(tmp_path, sam + pair("stray", 3400, 900, "two", mate_mapq=0))
    sites, near = cluster_anchors(links, stable_links(links, DEFAULTS), evidence, DEFAULTS)
    assert np.bincount(near.cluster).tolist() == [5, 4, 3]
    assert 980 <= on_contigs(evidence, sites.start)[0][1] <= 1010
    assert set(near.side[near.cluster == 1]) == {RIGHT}


def test_5_the_ratio_is_the_papers():
    assert positive_to_negative(np.array([3, 2]), np.array([4, 0])).tolist() == [0.75, 2]


def assembled(flanks, inserted, reach):
    """Both ends, from clips and from mates that start up to `reach` inside."""
    ends = []
    for flank, onward in (
        (flanks[0], inserted + flanks[1]),
        (reverse_complement(flanks[1]), reverse_complement(flanks[0] + inserted)),
    ):
        clips = [Read(0, 0, onward[:size].encode()) for size in (30, 70, 110)]
        mates = [Read(at + 30, 50, onward[at : at + 125].encode()) for at in range(0, reach, 25)]
        ends.append(assemble_end(flank[-40:].encode(), clips + random.Random(1).sample(mates, len(mates))))
    return ends


@given(st.integers(60, 400), st.integers(0, 55), st.integers(0, 10**6))
def test_assembly_recovers_short_insertions_with_tails(length, tail, seed):
    make = random_dna(seed)
    inserted = make(length) + "A" * tail
    closure = close(*assembled((make(150), make(150)), inserted, len(inserted)))
    assert closure.sequence == inserted.encode() and closure.proofs


@pytest.mark.parametrize("reach", [100, 175, 200, 300])
def test_assembly_proves_no_join_at_a_long_elements_ltrs(reach):
    ltr = dna(280)
    inserted = ltr + dna(3000) + ltr
    left, right = assembled((dna(40), dna(40)), inserted, reach)
    closure = close(left, right)
    assert closure is None or not closure.proofs
    assert inserted.startswith(left.contig.decode()) and inserted.endswith(reverse_complement(right.contig.decode()))
    assert min(len(left.contig), len(right.contig)) >= reach + 100
