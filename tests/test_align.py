import gzip
import random

import pysam
import pytest
from handmade import reverse_complement

from saltus.align.aligner import align, check_index
from saltus.errors import InputError


def fastq(path, reads):
    path.write_text("".join(f"@{name} extra\n{bases}\n+\n{'I' * len(bases)}\n" for name, bases in reads))
    return path


def test_adapters_are_trimmed_duplicates_marked_and_lanes_kept(sample, tmp_path):
    contig = (sample / "reference.fa").read_text().split("\n")[1]
    fragment, adapter = contig[1000:1090], "AGATCGGAAGAGCACACGTCTGAACTCCAG"
    pairs = [(fragment + adapter, reverse_complement(fragment) + adapter), (contig[300:400], adapter)]
    lanes = [
        tuple(
            fastq(
                tmp_path / f"{lane}{mate}.fq", [(f"{lane}{n}/{mate + 1}", pair[mate]) for n, pair in enumerate(pairs)]
            )
            for mate in (0, 1)
        )
        for lane in "ab"
    ]
    align(lanes, sample / "index", "my sample", tmp_path / "out.bam", 2)
    with pysam.AlignmentFile(str(tmp_path / "out.bam")) as file:
        assert [group["SM"] for group in file.header["RG"]] == ["my sample"] * 2
        reads = list(file.fetch("contig1", 1000, 1090))
    assert [(read.reference_start, read.cigarstring, abs(read.template_length)) for read in reads] == [
        (1000, "90M", 90)
    ] * 4
    assert sorted(read.query_name for read in reads) == ["a0", "a0", "b0", "b0"]
    assert sum(read.is_duplicate for read in reads) == 2


def test_both_mates_of_the_poorer_duplicate_are_marked(sample, tmp_path):
    contig, rng = (sample / "reference.fa").read_text().split("\n")[1], random.Random(1)
    lane, poorer = (tmp_path / "1.fq", tmp_path / "2.fq"), set()
    with lane[0].open("w") as first, lane[1].open("w") as second:
        for start in range(1000, 1040):
            mates, scores = (contig[start : start + 100], reverse_complement(contig[start + 200 : start + 300])), {}
            for name in (f"{start}a", f"{start}b"):
                for file, bases in zip((first, second), mates, strict=True):
                    qualities = rng.choices(range(11, 41), k=100)
                    file.write(f"@{name}\n{bases}\n+\n{pysam.qualities_to_qualitystring(qualities)}\n")
                    scores[name] = scores.get(name, 0) + sum(quality for quality in qualities if quality >= 15)
            poorer.add(min(reversed(scores), key=scores.get))
    align([lane], sample / "index", "s", tmp_path / "out.bam", 1)
    with pysam.AlignmentFile(str(tmp_path / "out.bam")) as file:
        assert sorted(read.query_name for read in file if read.is_duplicate) == sorted([*poorer] * 2)


def test_mate_fields_are_what_samtools_would_write(sample, tmp_path):
    pysam.sort("-n", "-u", "-o", str(tmp_path / "names.bam"), str(sample / "reads.bam"))
    pysam.fixmate("-m", "-p", "-u", str(tmp_path / "names.bam"), str(tmp_path / "fixed.bam"))
    with (
        pysam.AlignmentFile(str(tmp_path / "names.bam")) as ours,
        pysam.AlignmentFile(str(tmp_path / "fixed.bam")) as fixed,
    ):
        for pair in zip(ours, fixed, strict=True):
            if not pair[0].is_supplementary:
                mine, theirs = (
                    (r.flag & ~2, r.next_reference_id, r.next_reference_start, r.template_length, r.get_tag("ms"))
                    for r in pair
                )
                assert mine == theirs


@pytest.mark.parametrize(
    "damage", [lambda data: data[:200_000], lambda data: gzip.compress(gzip.decompress(data)[:317_000], 1)]
)
def test_an_incomplete_fastq_leaves_no_bam(sample, tmp_path, damage):
    (tmp_path / "2.fq.gz").write_bytes(damage((sample / "reads_2.fq.gz").read_bytes()))
    with pytest.raises(InputError, match=r"2\.fq\.gz cannot be read as FASTQ"):
        align([(sample / "reads_1.fq.gz", tmp_path / "2.fq.gz")], sample / "index", "s", tmp_path / "out" / "r.bam", 1)
    assert list((tmp_path / "out").iterdir()) == []


def test_the_index_of_another_reference_is_refused(sample, tmp_path):
    (tmp_path / "other.fa").write_text(">contig1\nACGT\n")
    with pytest.raises(InputError, match="another reference"):
        check_index(sample / "index", tmp_path / "other.fa")
    with pytest.raises(InputError, match="not an aligner index"):
        check_index(tmp_path, tmp_path / "other.fa")
