"""What real runs have that looks like evidence and is not."""

import pytest
from drawn import CONTIGS, pair, pairs, record, scanned, write_bam
from handmade import random_dna

BASES = CONTIGS["one"]
BACKGROUND = pairs("two", 1500)


def clipped(name, clip, junction=5000, on_left=False):
    if on_left:
        return record(name, 0, "one", junction, f"{len(clip)}S70M", clip + BASES[junction : junction + 70])
    return record(name, 0, "one", junction - 70, f"70M{len(clip)}S", BASES[junction - 70 : junction] + clip)


def links_on_one(tmp_path, lines):
    evidence = scanned(write_bam(tmp_path / "r.bam", BACKGROUND + lines))
    return evidence.links(evidence.axis.origin_of["one"], evidence.axis.origin_of["two"] - 1000)


@pytest.mark.parametrize("on_left", [False, True])
def test_an_end_that_was_clipped_for_its_quality_is_no_link(tmp_path, on_left):
    foreign, own = random_dna("foreign")(30), BASES[4970:5000] if on_left else BASES[5000:5030]
    misread = own[:10] + "NN" + own[12:]
    lines = [clipped(name, clip, on_left=on_left) for name, clip in (("a", own), ("b", misread), ("c", foreign))]
    assert links_on_one(tmp_path, lines).sequence.tolist() == [foreign.encode()]


def test_dark_cycles_are_no_link_but_a_poly_a_tail_is(tmp_path):
    lines = [clipped("g", "G" * 30), clipped("c", "C" * 28 + "AC", on_left=True), clipped("a", "A" * 30, on_left=True)]
    assert links_on_one(tmp_path, lines).sequence.tolist() == [b"A" * 30]


def test_copies_of_a_fragment_count_once_where_none_is_marked(tmp_path):
    copies = [line for name in "abc" for line in pair(name, "one", 1000, 6000)]
    links = links_on_one(tmp_path, copies + pair("other", "one", 1000, 6001))
    assert (len(links), len(set(links.fragment))) == (4, 2)
