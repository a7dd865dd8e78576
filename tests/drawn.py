"""Alignments written record by record, without an aligner, so that what the scan must find in them is known."""

import random
import tempfile
from pathlib import Path

import pysam
from handmade import random_dna

from saltus.formats.fasta import prepare_reference
from saltus.sample.collect import collect_evidence

CONTIGS = {"chrM": random_dna("chrM")(3000), "one": random_dna("one")(40_000), "two": random_dna("two")(20_000)}


def record(name, flag, contig, start, cigar, bases, mate=-1, tlen=0, mapq=60, group="a", tags=()):
    place = [contig, start + 1, mapq, cigar, "=" if mate >= 0 else "*", mate + 1, tlen]
    return "\t".join(map(str, [name, flag, *place, bases, "I" * len(bases), *tags, f"RG:Z:{group}"]))


def pair(name, contig, start, size, length=100, flags=(99, 147), tlen=None, **more):
    mate, tlen, bases = start + size - length, size if tlen is None else tlen, CONTIGS[contig]
    return [
        record(name, flags[0], contig, start, f"{length}M", bases[start : start + length], mate, tlen, **more),
        record(name, flags[1], contig, mate, f"{length}M", bases[mate : mate + length], start, -tlen, **more),
    ]


def pairs(contig, count, insert=400, sd=30, length=100, **more):
    rng, lines = random.Random(f"{contig}{count}{insert}"), []
    for number in range(count):
        size = max(round(rng.gauss(insert, sd)), length)
        start = rng.randrange(len(CONTIGS[contig]) - size)
        lines += pair(f"{contig}_{insert}_{number}", contig, start, size, length, **more)
    return lines


def write_bam(path, lines, groups=None, ordered=True):
    header = pysam.AlignmentHeader.from_dict(
        {
            "HD": {"SO": "coordinate" if ordered else "unsorted"},
            "SQ": [{"SN": name, "LN": len(bases)} for name, bases in CONTIGS.items()],
            "RG": [{"ID": group, "SM": sample} for group, sample in (groups or {"a": "s"}).items()],
        }
    )
    reads = [pysam.AlignedSegment.fromstring(line, header) for line in lines]
    with pysam.AlignmentFile(str(path), "wb0", header=header) as out:
        for read in sorted(reads, key=lambda own: (own.reference_id, own.reference_start)) if ordered else reads:
            out.write(read)
    return path


def write_reference(path, contigs=CONTIGS):
    path.write_text("".join(f">{name}\n{bases}\n" for name, bases in contigs.items()))
    return path


def scanned(*lanes, contigs=CONTIGS, threads=1):
    folder = Path(tempfile.mkdtemp(dir=lanes[0].parent))
    reference = prepare_reference(write_reference(folder / "given.fa", contigs), folder / "reference.fa")
    return collect_evidence(list(lanes), reference, "s", folder, threads, None)
