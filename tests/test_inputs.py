"""Files as people have them give the calls of the clean files."""

import resource
import subprocess

import pysam
import pytest
from conftest import call, need_tool, records, saltus
from handmade import ODD_FAMILY, random_dna, sequence, with_events

from saltus.align.aligner import align

dna = random_dna(seed=3)
LTR, INTERNAL, SHORT = dna(300), dna(1400), dna(700)
ELEMENT = LTR + INTERNAL + LTR
REFERENCE = dna(20_000) + ELEMENT + dna(3000) + SHORT + dna(4300)
BOTH = [(4000, ELEMENT), (20_000, len(ELEMENT))]
HAPLOTYPES = [with_events(REFERENCE, BOTH), with_events(REFERENCE, [*BOTH, (11_000, SHORT)])]
EVENTS = [(4000, "<INS:ME>", "1/1"), (11_000, "<INS:ME>", "0/1"), (20_000, "<DEL:ME>", "1/1")]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = sequence(tmp_path_factory.mktemp("clean"), REFERENCE, HAPLOTYPES)
    (folder / "library.fa").write_text(f">copia\n{ELEMENT}\n>{ODD_FAMILY}/e\n{SHORT}\n")
    assert events(calls(folder, folder)) == EVENTS
    return folder


def calls(folder, out, *extra, **files):
    result = call(folder, out, "--sample", "s", *extra, **files)
    assert result.returncode == 0, result.stderr
    return records(out / "s.vcf.gz")


def events(rows):
    return [(round(int(row[1]), -1), row[4], row[9][:3]) for row in rows if row[6] == "PASS"]


def rewritten(source, target, change, header=lambda header: header):
    with (
        pysam.AlignmentFile(str(source)) as file,
        pysam.AlignmentFile(str(target), "wb", header=header(file.header.to_dict())) as out,
    ):
        for read in file:
            if change(read) is not False:
                out.write(read)
    return target


def test_a_reference_with_iupac_codes_and_100_000_more_scaffolds(clean, tmp_path):
    scaffolds = {f"scaffold{number}": dna(30) + "RYKM" for number in range(100_000)}
    text = "".join(f">{name} a description\n{bases}\n" for name, bases in scaffolds.items())
    (tmp_path / "r.fa").write_text(f">chr1\n{REFERENCE[:500]}RYSW{REFERENCE[504:]}\n{text}>extra\nACGT\n")
    listed = [{"SN": name, "LN": len(bases)} for name, bases in scaffolds.items()]
    bam = rewritten(clean / "reads.bam", tmp_path / "r.bam", id, lambda header: header | {"SQ": header["SQ"] + listed})
    assert calls(clean, tmp_path, reference=tmp_path / "r.fa", bam=bam) == records(clean / "s.vcf.gz")


def test_a_library_with_split_elements_and_satellites(clean, tmp_path):
    entries = {
        "copia_LTR#LTR/Copia": LTR,
        "sat#Satellite": REFERENCE[3000:3600],
        "copia_INT#LTR/Copia @Fly [S:35,55]": INTERNAL,
        f"{ODD_FAMILY}/e#DNA/hAT ( RepeatScout Family Size = 9 )": SHORT,
    }
    (tmp_path / "l.fa").write_text("".join(f">{name}\n{bases}\n" for name, bases in entries.items()))
    assert calls(clean, tmp_path, library=tmp_path / "l.fa") == records(clean / "s.vcf.gz")


def test_an_annotation_in_each_format(clean, tmp_path):
    parts = [("copia_LTR", 20_001, 20_300), ("copia-int", 20_301, 21_700), ("copia_LTR", 21_701, 22_000)]
    forms = {
        "bed": "chr1\t{before}\t{end}\t{name}\t0\t+\n",
        "gff3": "chr1\tEDTA\tLTR_retrotransposon\t{first}\t{end}\t.\t+\t.\tID=x;Name={name}\n",
        "out": " 900  1.0 0.0 0.0  chr1 {first} {end} (99) + {name} LTR/Copia 1 300 (0) 1\n",
    }
    results = []
    for suffix, form in forms.items():
        text = "".join(form.format(name=name, before=first - 1, first=first, end=end) for name, first, end in parts)
        (tmp_path / suffix).write_text(text)
        results.append(calls(clean, tmp_path, "--annotation", tmp_path / suffix))
    assert results[0] == results[1] == results[2] and events(results[0]) == EVENTS


def test_an_empty_annotation_is_as_none(clean, tmp_path):
    (tmp_path / "empty.bed").touch()
    assert calls(clean, tmp_path, "--annotation", tmp_path / "empty.bed") == records(clean / "s.vcf.gz")


def without_groups_or_tags(read):
    read.set_tags([tag for tag in read.get_tags() if tag[0] in ("NM", "SA")])


def with_sequence_operators(read):
    read.cigartuples = [
        part
        for kind, size in read.cigartuples or []
        for part in ([(7, size - 1), (8, 1)] if kind == 0 and size > 1 else [(kind, size)])
    ]


def with_hard_clips(read):
    if read.is_supplementary:
        bases, qualities = read.query_alignment_sequence, read.query_alignment_qualities
        read.cigartuples = [(5 if kind == 4 else kind, size) for kind, size in read.cigartuples]
        read.query_sequence, read.query_qualities = bases, qualities


@pytest.mark.parametrize("change", [without_groups_or_tags, with_sequence_operators, with_hard_clips])
def test_alignments_in_other_spellings(clean, tmp_path, change):
    bam = rewritten(clean / "reads.bam", tmp_path / "r.bam", change, lambda header: header | {"RG": []})
    # TEforest's tracks count hard and soft clips apart, so QUAL may move a little.
    found, expected = (
        [row[:5] + row[6:8] + [row[9][:3]] for row in rows]
        for rows in (calls(clean, tmp_path, bam=bam), records(clean / "s.vcf.gz"))
    )
    assert found == expected


def test_alignments_whose_distant_mates_are_missing(clean, tmp_path):
    def in_region(read):
        return read.reference_start < 15_000 and not read.is_unmapped

    bam = rewritten(clean / "reads.bam", tmp_path / "r.bam", in_region)
    assert events(calls(clean, tmp_path, bam=bam)) == EVENTS[:2]


@pytest.mark.parametrize(
    ("tool", "command"),
    [
        ("bwa", "bwa index r.fa && bwa mem r.fa 0.fq 1.fq"),
        ("minimap2", "minimap2 -ax sr --eqx r.fa 0.fq 1.fq"),
        ("bowtie2", "bowtie2-build r.fa r >&2 && bowtie2 --local -X 1000 -x r -1 0.fq -2 1.fq"),
    ],
)
def test_other_aligners_unsorted_output(clean, tmp_path, tool, command):
    need_tool(tool)
    for name, source in (("r.fa", "reference.fa"), ("0.fq", "0.fq"), ("1.fq", "1.fq")):
        (tmp_path / name).symlink_to(clean / source)
    subprocess.run(f"{command} > r.sam", shell=True, cwd=tmp_path, check=True, capture_output=True)
    assert events(calls(clean, tmp_path, bam=tmp_path / "r.sam")) == EVENTS


def test_interleaved_and_single_end_fastq(clean, tmp_path):
    mates = [(clean / f"{mate}.fq").read_text().split("@")[1:] for mate in (0, 1)]
    (tmp_path / "i.fq").write_text("".join(f"@{read}" for pair in zip(*mates, strict=True) for read in pair))
    align([[tmp_path / "i.fq"]], clean, "s", tmp_path / "i.bam", 1)
    assert calls(clean, tmp_path, bam=tmp_path / "i.bam") == records(clean / "s.vcf.gz")
    align([[clean / "0.fq"], [clean / "1.fq"]], clean, "s", tmp_path / "single.bam", 1)
    assert events(calls(clean, tmp_path, bam=tmp_path / "single.bam")) == EVENTS


def test_lanes_with_their_own_insert_sizes_and_the_same_read_names(clean, tmp_path):
    for size in (250, 800):
        (tmp_path / str(size)).mkdir()
        sequence(tmp_path / str(size), REFERENCE, HAPLOTYPES, depth=15, insert=size)
    rows = calls(clean, tmp_path, "--bam", tmp_path / "800/reads.bam", bam=tmp_path / "250/reads.bam")
    assert events(rows) == EVENTS


@pytest.mark.slow
def test_a_contig_over_512_mb_gets_a_csi_index(clean, tmp_path):
    ahead = 2**29 + 88

    def shift(read):
        read.reference_start += ahead * (read.reference_id >= 0)
        read.next_reference_start += ahead * (read.next_reference_id >= 0)

    (tmp_path / "r.fa").write_bytes(b">chr1\n" + b"N" * ahead + REFERENCE.encode())
    contigs = [{"SN": "chr1", "LN": ahead + len(REFERENCE)}]
    bam = rewritten(clean / "reads.bam", tmp_path / "r.bam", shift, lambda header: header | {"SQ": contigs})
    rows = calls(clean, tmp_path, reference=tmp_path / "r.fa", bam=bam)
    (tmp_path / "r.fa").unlink()
    assert events(rows) == [(place + ahead, *rest) for place, *rest in EVENTS]
    assert (tmp_path / "s.vcf.gz.csi").exists()
    with pysam.VariantFile(str(tmp_path / "s.vcf.gz")) as vcf:
        assert len(list(vcf.fetch("chr1", ahead + 3000, ahead + 5000))) == 1


@pytest.mark.parametrize("room", [20_000, 45_000])
def test_a_full_disk_leaves_a_message_and_no_result(clean, tmp_path, room):
    inputs = ["--bam", clean / "reads.bam", "--reference", clean / "reference.fa", "--outdir", tmp_path]
    result = saltus("call", *inputs, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert "File too large" in result.stderr
    assert list(tmp_path.iterdir()) == []
