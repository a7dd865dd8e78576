"""Which reads are mates, and which lanes are refused."""

import bz2
import gzip
import random
import subprocess
import sys

import dnaio
import pysam
import pytest
from handmade import random_dna
from hypothesis import given
from hypothesis import strategies as st

from saltus.align import fastq
from saltus.align.aligner import align
from saltus.align.fastq import fragments, is_paired, read_batches
from saltus.align.trim import ADAPTERS, trimmed
from saltus.errors import InputError
from saltus.formats.samplesheet import read_samplesheet

dna = random_dna(seed=3)
# The first mate's header, the second's, and the name that they share.
NAMINGS = [
    ("SRR1.{0} {0} length=60", "SRR1.{0} {0} length=60", "SRR1.{0}"),
    ("SRR1.{0}.1 {0} length=60", "SRR1.{0}.2 {0} length=60", "SRR1.{0}"),
    ("SRR1.{0}.1", "SRR1.{0}.3", "SRR1.{0}"),
    ("ERR1.{0} HS:1:{0}/1", "ERR1.{0} HS:1:{0}/2", "ERR1.{0}"),
    ("A:1:FC:1:1101:{0} 1:N:0:ACGT", "A:1:FC:1:1101:{0} 2:N:0:ACGT", "A:1:FC:1:1101:{0}"),
    ("HWI:1:{0}#0/1", "HWI:1:{0}#0/2", "HWI:1:{0}#0"),
    ("r{0}_1", "r{0}_2", "r{0}"),
    ("r{0}/f", "r{0}/r", "r{0}"),
    ("{0}\tBC:Z:A", "{0}\tBC:Z:A", "{0}"),
]


def write(path, headers, reads=None):
    reads = reads or [dna(60) for _ in headers]
    path.write_text("".join(f"@{h}\n{read}\n+\n{'I' * len(read)}\n" for h, read in zip(headers, reads, strict=True)))
    return path


def numbered(pattern, count=30):
    return [pattern.format(number) for number in range(1, count + 1)]


def read_lane(*lane):
    paired = is_paired(lane)
    return [fragment for batches in read_batches(lane) for fragment in fragments(batches, paired)]


def shapes(*lane):
    return [(name, len(reads)) for name, reads in read_lane(*lane)]


@pytest.mark.parametrize(("first", "second", "name"), NAMINGS)
def test_mates_are_known_in_each_naming_and_single_reads_too(tmp_path, first, second, name):
    one, two = write(tmp_path / "1.fq", numbered(first)), write(tmp_path / "2.fq", numbered(second))
    both = [header for pair in zip(numbered(first), numbered(second), strict=True) for header in pair]
    expected = [(own, 2) for own in numbered(name)]
    assert shapes(one, two) == shapes(two, one) == shapes(write(tmp_path / "both.fq", both)) == expected
    assert [size for _, size in shapes(one)] == [size for _, size in shapes(two)] == [1] * 30


@pytest.mark.parametrize("count", [1, 3, 4, 12])
def test_a_few_numbered_reads_are_single(tmp_path, count):
    assert not is_paired([write(tmp_path / "r.fq", numbered("SRR1.{}", count))])


@given(sizes=st.lists(st.sampled_from([1, 2]), max_size=30), batch=st.integers(8, 13))
def test_mates_stay_together_among_reads_that_lost_theirs(tmp_path_factory, sizes, batch):
    expected = [(f"r{number}x", size) for number, size in enumerate([1, 2, 2, 2, *sizes])]
    headers = [f"{name}/{mate + 1}" for name, size in expected for mate in range(size)]
    path = write(tmp_path_factory.getbasetemp() / "orphans.fq", headers)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fastq, "READS_PER_BATCH", batch)
        assert [(f.name, len(f.reads)) for own in read_batches([path]) for f in fragments(own, True)] == expected


@pytest.mark.parametrize(
    "saved",
    [
        gzip.compress,
        bz2.compress,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.rstrip(),
        lambda data: data + b"\n\n",
    ],
)
@pytest.mark.parametrize("batch", [14, 20, 10_000])
def test_files_as_users_save_them(tmp_path, monkeypatch, saved, batch):
    monkeypatch.setattr(fastq, "READS_PER_BATCH", batch)
    one, two = write(tmp_path / "1", numbered("r{}/1")), write(tmp_path / "2", numbered("r{}/2"))
    clean = read_lane(one, two)
    two.write_bytes(saved(two.read_bytes()))
    assert read_lane(one, two) == clean


def test_a_last_read_that_was_trimmed_to_nothing_is_kept(tmp_path):
    assert shapes(write(tmp_path / "r.fq", ["a", "b"], ["ACGT", ""])) == [("a", 1), ("b", 1)]


@pytest.mark.parametrize(("header", "length"), [("r{}/1", 60), ("r{}/2", 60), ("r{}/1", 45)])
def test_a_copy_of_the_first_file_is_refused(tmp_path, header, length):
    reads = [dna(60) for _ in range(30)]
    one = write(tmp_path / "1.fq", numbered("r{}/1"), reads)
    for two in (one, write(tmp_path / "2.fq", numbered(header), [read[:length] for read in reads])):
        with pytest.raises(InputError, match=r"1\.fq and .*given twice\. Give the lane's R1 as fastq_1"):
            is_paired([one, two])


def test_mates_that_are_both_dark_cycles_are_no_copy(tmp_path):
    dark = ["N" * 60, "G" * 60] * 14
    assert is_paired([write(tmp_path / name, numbered("r{}"), [*dark, dna(60), dna(60)]) for name in "12"])


def test_a_samplesheet_that_names_one_file_for_both_mates_is_refused(tmp_path):
    (tmp_path / "s.csv").write_text("sample,fastq_1,fastq_2\ns,a.fq,a.fq\n")
    with pytest.raises(InputError, match=r"line 2: a\.fq is both fastq_1 and fastq_2\. Give its R2[^\n]*$"):
        read_samplesheet(tmp_path / "s.csv")


@pytest.mark.parametrize(
    ("headers", "length", "cause"),
    [
        (numbered("SRR2.{}"), 60, "read 1 is SRR1.1 in one and SRR2.1 in the other"),
        ([*numbered("SRR1.{}", 24), "SRR1.26"], 60, "read 25 is SRR1.25 in one and SRR1.26"),
        (numbered("SRR1.{}", 20), 60, "2.fq cannot be read as FASTQ .it ends before"),
        (numbered("SRR1.{}", 23), 60, "2.fq cannot be read as FASTQ .it ends before"),
        (numbered("SRR1.{}", 31), 60, "1.fq cannot be read as FASTQ .it ends before"),
        (numbered("SRR1.{}"), 8, "2.fq starts with reads of under 20 bases"),
        ([], 60, "2.fq holds no FASTQ reads"),
    ],
)
def test_files_that_are_not_one_lanes_mates_are_refused(tmp_path, monkeypatch, headers, length, cause):
    monkeypatch.setattr(fastq, "READS_PER_BATCH", 20)
    two = write(tmp_path / "2.fq", headers, [dna(length) for _ in headers])
    with pytest.raises(InputError, match=cause):
        read_lane(write(tmp_path / "1.fq", numbered("SRR1.{}")), two)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data.replace(b"@r25\n", b"r25\n"), "line 97"),
        (lambda data: b">r\nACGT\n" * 9, "line 1"),
        (lambda data: gzip.compress(data)[:10] + b"\xff" * 99, ""),
    ],
)
def test_damage_is_named(tmp_path, monkeypatch, damage, cause):
    monkeypatch.setattr(fastq, "READS_PER_BATCH", 10)
    path = write(tmp_path / "r.fq", numbered("r{}"))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=rf"r\.fq cannot be read as FASTQ \({cause}"):
        read_lane(path)


def first_reads(sample, mate, count):
    with dnaio.open(sample / f"reads_{mate}.fq.gz") as reads:
        return [read.sequence for read, _ in zip(reads, range(count), strict=False)]


def test_two_lanes_that_number_their_reads_alike_are_refused(sample, tmp_path):
    others = random.Random(1).sample(first_reads(sample, 2, 30_000), 400)
    one = write(tmp_path / "1.fq", numbered("r{}", 400), first_reads(sample, 1, 400))
    two = write(tmp_path / "2.fq", numbered("r{}", 400), others)
    with pytest.raises(InputError, match="pairs align near each other, so these reads are not mates"):
        align([(one, two)], sample / "index", "s", tmp_path / "out/s.bam", 1)
    assert list((tmp_path / "out").iterdir()) == []


def test_single_and_interleaved_reads_from_sra_are_aligned_as_such(sample, tmp_path):
    pairs = list(zip(first_reads(sample, 1, 200), first_reads(sample, 2, 200), strict=True))
    single = write(tmp_path / "single.fq", numbered("SRR1.{}", 200), [first for first, _ in pairs])
    headers = [f"SRR2.{number}.{mate}" for number in range(200) for mate in (1, 2)]
    both = write(tmp_path / "both.fq", headers[:-1], [read for pair in pairs for read in pair][:-1])
    for name, threads in (("a.bam", 1), ("b.bam", 2)):
        align([[single], [both]], sample / "index", "s", tmp_path / name, threads)
    assert (tmp_path / "a.bam").read_bytes() == (tmp_path / "b.bam").read_bytes()
    with pysam.AlignmentFile(str(tmp_path / "a.bam")) as file:
        reads = [read for read in file if not read.is_supplementary]
    assert sorted(read.query_name for read in reads if not read.is_paired) == sorted(
        [*numbered("SRR1.{}", 200), "SRR2.199.1"]
    )
    assert sum(read.is_proper_pair for read in reads) > 350


def test_trimming_is_that_of_the_cutadapt_command(tmp_path):
    rng = random.Random(2)
    with (tmp_path / "r.fq").open("w") as out:
        for number in range(2000):
            adapter = "".join(base if rng.random() > 0.04 else "N" for base in rng.choice(ADAPTERS))
            bases = (dna(rng.randrange(120)) + adapter + dna(100))[:100]
            good = rng.randrange(200)
            qualities = "".join(rng.choice("FFF:," if at < good else "#,#F") for at in range(100))
            out.write(f"@r{number}\n{bases}\n+\n{qualities}\n")
    options = ["--quality-cutoff=10", "--overlap=8", *(f"--adapter={adapter}" for adapter in ADAPTERS)]
    subprocess.run([sys.executable, "-m", "cutadapt", *options, "-o", "cut.fq", "r.fq"], cwd=tmp_path, check=True)
    with dnaio.open(tmp_path / "r.fq") as whole, dnaio.open(tmp_path / "cut.fq") as cut:
        assert [trimmed(read) for read in whole] == list(cut)
