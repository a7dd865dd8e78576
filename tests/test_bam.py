"""The columnar BAM reader, against htslib."""

import numpy as np
import pysam
import pytest
from hypothesis import given
from hypothesis import strategies as st

from saltus.formats import bam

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
    return [bam.Records(*batch) for batch in bam.read_batches([path], path, path.parent, threads=2)]


@pytest.fixture(autouse=True)
def no_reference(monkeypatch):
    monkeypatch.setattr(bam, "open_alignments", lambda path, _: pysam.AlignmentFile(str(path)))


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
    cigars = [("MIDNSHP=X"[row["operation"]], row["length"]) for row in records.cigars(rows).rows()]
    assert cigars == [operation for spec in specs for operation in spec["cigar"]]
    assert records.sequences(rows, 0, records.core.length) == [text.replace("R", "N").encode() for text in sequences]
    hashes = [records.name_hashes(rows[row : row + 1])[0] for row in rows]
    assert hashes == records.name_hashes(rows).tolist()
    assert len(set(hashes)) == len({spec["name"] for spec in specs})


def test_records_and_header_may_straddle_blocks_and_chunks(sample, tmp_path, monkeypatch):
    """htsjdk fills each block to the brim, where htslib ends blocks between records."""
    with pysam.BGZFile(str(sample / "reads.bam"), "rb") as source:
        data = source.read()
    with pysam.BGZFile(str(tmp_path / "packed.bam"), "wb") as out:
        out.write(data[:50])
        out.flush()
        out.write(data[50:])
    monkeypatch.setattr(bam, "CHUNK_BYTES", 10_000)
    positions = np.concatenate([records.core.position for records in decode(tmp_path / "packed.bam")])
    with pysam.AlignmentFile(str(sample / "reads.bam")) as file:
        assert positions.tolist() == [read.reference_start for read in file]
