from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from saltus.calling.copies import FAR, Copies
from saltus.dna import tandem_mask
from saltus.evidence.axis import Axis, PlacedCopies
from saltus.simulate.sequences import Edit, apply_edits, without_overlaps
from saltus.table import Groups, between

small = st.integers(0, 30)


@given(st.lists(small), st.lists(st.tuples(small, small)))
def test_between_equals_a_double_loop(values, ranges):
    values = sorted(values)
    low, high = np.array(ranges, int).reshape(-1, 2).T
    expected = [(i, j) for i, (a, b) in enumerate(ranges) for j, value in enumerate(values) if a <= value <= b]
    assert list(zip(*between(np.array(values, int), low, high), strict=True)) == expected


@given(st.lists(st.tuples(st.integers(0, 3), small, st.booleans())))
def test_group_summaries_equal_plain_python(rows):
    of, values, where = np.array(rows, int).reshape(-1, 3).T
    groups, where = Groups(of, 5), where.astype(bool)
    for group in range(5):
        members = sorted(value for g, value, chosen in rows if g == group and chosen)
        assert groups.max(values, where)[group] == max(members, default=-1)
        assert groups.min(values, where)[group] == min(members, default=-1)
        assert groups.distinct(values, where)[group] == len(set(members))
        assert groups.quantile(values, where, 1)[group] == max(members, default=-1)
        counts = Counter(value for g, value, _ in rows if g == group)
        assert groups.vote(values, np.ones(len(rows)))[1][group] == max(counts.values(), default=0)


@given(st.lists(st.integers(1, 10**9), min_size=1, max_size=5), st.data())
def test_axis_returns_each_position_to_its_contig(lengths, data):
    axis = Axis({f"c{number}": length for number, length in enumerate(lengths)})
    contig = data.draw(st.integers(0, len(lengths) - 1))
    position = data.draw(st.integers(0, lengths[contig]))
    located = axis.locate(axis.place(np.array([contig]), np.array([position])))
    assert [int(values[0]) for values in located] == [contig, position]


@given(st.lists(st.tuples(small, st.integers(1, 20), st.integers(0, 2))), small, st.integers(0, 2))
def test_copies_answer_as_a_scan_would_when_nested(spans, place, family):
    rows = sorted((start, start + length, of, 1) for start, length, of in spans)
    copies = Copies(PlacedCopies(*np.array(rows, np.int64).reshape(-1, 4).T))
    covering = {of for start, end, of, _ in rows if start <= place < end}
    at = np.array([place])
    assert copies.family_at(at)[0] in (covering or {-1})
    assert copies.inside(at, np.array([family]))[0] == (family in covering)
    assert copies.edge_distance(at)[0] == min((abs(edge - place) for row in rows for edge in row[:2]), default=FAR)


@given(st.lists(st.tuples(small, st.integers(0, 4), st.text("acgt", max_size=4))))
def test_lifted_positions_keep_their_bases(changes):
    original = bytes(range(40))
    edits = without_overlaps([Edit(start, start + size, text.encode()) for start, size, text in changes])
    edited, lift = apply_edits(original, edits)
    for position in range(40):
        if not any(edit.start <= position <= edit.end for edit in edits):
            assert edited[lift(position)] == position


def test_tandem_mask_covers_exactly_the_repeat():
    sequence = b"GATTC" + b"AG" * 10 + b"TTCCGTA"
    mask = tandem_mask(np.frombuffer(sequence, np.uint8), longest_unit=4, shortest_run=20)
    assert np.flatnonzero(mask).tolist() == list(range(5, 25))
