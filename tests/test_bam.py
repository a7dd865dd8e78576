"""The columnar BAM reader, against htslib."""

import os

import numpy as np
import pysam
import pytest
from conftest import rows_of
from hypothesis import given
from hypothesis import strategies as st

from saltus.errors import InputError
from saltus.formats import batches

operations = st.lists(st.tuples(st.sampled_from("MIDNS=X"), st.integers(1, 40)), min_size=1, max_size=6)
tag_values = st.one_of(
    st.integers(-(2**31), 2**32 - 1),
    st.floats(width=32, allow_nan=False),
    st.text("NMSAZi:,;", max_size=90),
    st.lists(st.integers(-300, 300), min_size=1, max_size=9),
)
reads = st.fixed_dictionaries(
    {
        "name": st.text("abc:12", min_size=1, max_size=254),
        "cigar": operations,
        "tags": st.dictionaries(st.sampled_from(["XA", "MD", "ZB", "SA"]), tag_values),
        "nm": st.none() | st.integers(0, 70_000),
        "tlen": st.integers(-(10**6), 10**6),
    }
)


def decode(path):
    with path.open("rb") as stream:
        return batches.Batches(stream, path, threads=1).opening(10**9)


@given(st.lists(reads, min_size=1, max_size=8))
def test_columns_equal_what_was_written(tmp_path_factory, specs):
    path = tmp_path_factory.getbasetemp() / "random.bam"
    header = {"HD": {"SO": "coordinate"}, "SQ": [{"SN": "c", "LN": 1000}]}
    sequences = []
    with pysam.AlignmentFile(str(path), "wb", header=header) as out:
        for position, spec in enumerate(specs):
            read = pysam.AlignedSegment(out.header)
            read.query_name, read.reference_id, read.reference_start = spec["name"], 0, position
            read.cigarstring = "".join(f"{size}{kind}" for kind, size in spec["cigar"])
            length = sum(size for kind, size in spec["cigar"] if kind not in "DN")
            sequences.append(("ACGTNR" * 50)[position : position + length])
            read.query_sequence, read.template_length = sequences[-1], spec["tlen"]
            read.set_tags([*spec["tags"].items(), *([("NM", spec["nm"])] if spec["nm"] is not None else [])])
            out.write(read)
    (records,) = decode(path)
    rows = np.arange(len(specs))
    assert records.core.tlen.tolist() == [spec["tlen"] for spec in specs]
    assert records.count_tag(b"NM", rows).tolist() == [spec["nm"] or 0 for spec in specs]
    assert (records.find_tag(b"SA", rows) >= 0).tolist() == ["SA" in spec["tags"] for spec in specs]
    cigars = [("MIDNSHP=X"[row["operation"]], row["length"]) for row in rows_of(records.cigars(rows))]
    assert cigars == [operation for spec in specs for operation in spec["cigar"]]
    assert records.sequences(rows, 0, records.core.length) == [text.replace("R", "N").encode() for text in sequences]
    hashes = [records.name_hashes(rows[row : row + 1])[0] for row in rows]
    assert hashes == records.name_hashes(rows).tolist()
    assert len(set(hashes)) == len({spec["name"] for spec in specs})


@pytest.fixture(scope="module")
def packed(sample, tmp_path_factory):
    """htsjdk fills each block to the brim, where htslib ends blocks between records."""
    path = tmp_path_factory.mktemp("packed") / "packed.bam"
    with pysam.BGZFile(str(sample / "reads.bam"), "rb") as source, pysam.BGZFile(str(path), "wb") as out:
        out.write(source.read(50))
        out.flush()
        out.write(source.read())
    return path


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("guess", ["made", "wrong", "none"])
def test_records_and_header_may_straddle_blocks_and_chunks(packed, monkeypatch, guess, threads):
    monkeypatch.setattr(batches, "BLOCKS_AT_ONCE", 1 if guess == "made" else 5)
    if guess != "made":
        monkeypatch.setattr(batches, "_likely_start", lambda buffer: 7 if guess == "wrong" else len(buffer) - 256)
    with packed.open("rb") as stream:
        source = batches.Batches(stream, packed, threads)
        opening = [records.core.position for records in source.opening(1000)]
        positions = np.concatenate([*opening, *source.map(lambda records: records.core.position)])
    with pysam.AlignmentFile(str(packed)) as file:
        assert positions.tolist() == [read.reference_start for read in file]


def test_workers_decode_nearly_all_of_a_file_whose_blocks_cut_records(packed, monkeypatch):
    monkeypatch.setattr(batches, "BLOCKS_AT_ONCE", 8)
    with packed.open("rb") as stream:
        done = list(batches.Batches(stream, packed, 2).map(lambda records: (os.getpid(), len(records.core))))
    assert sum(count for pid, count in done if pid == os.getpid()) < 0.05 * sum(count for _, count in done)


@pytest.mark.parametrize("threads", [1, 2])
def test_damage_far_into_a_file_is_named(sample, tmp_path, threads):
    data = bytearray((sample / "reads.bam").read_bytes())
    data[-5000] ^= 0xFF
    (path := tmp_path / "damaged.bam").write_bytes(data)
    with path.open("rb") as stream, pytest.raises(InputError, match=r"damaged\.bam cannot be read"):
        list(batches.Batches(stream, path, threads).map(lambda records: len(records.core)))
