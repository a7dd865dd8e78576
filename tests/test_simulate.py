import gzip

from conftest import saltus

from saltus.dna import reverse_complement
from saltus.formats.fasta import read_fasta


def test_a_seed_fixes_the_sample_and_reads_come_from_its_genome(tmp_path):
    options = ["--length", 40_000, "--insertions", 0, "--depth", 8, "--read-length", 100, "--diversity", 0]
    for name, seed in (("one", 4), ("same", 4), ("other", 5)):
        assert saltus("simulate", *options, "--seed", seed, "--outdir", tmp_path / name).returncode == 0
    one, same, other = ((tmp_path / name / "reads_1.fq.gz").read_bytes() for name in ("one", "same", "other"))
    assert one == same != other
    genome = b"".join(sequence for _, sequence in read_fasta(tmp_path / "one" / "reference.fa"))
    reads = gzip.decompress(one).split(b"\n")[1::4]
    assert 7.5 < 2 * 100 * len(reads) / len(genome) < 10
    assert sum(read[:30] in genome or reverse_complement(read[:30]) in genome for read in reads) > 0.75 * len(reads)
