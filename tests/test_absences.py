"""Reference TEs that a sample lacks, where the deletion is not simply one annotated copy."""

from collections import namedtuple

import numpy as np
import pytest
from conftest import call, records, rows_of
from handmade import mutated, random_dna, sequence

from saltus.calling.missing import outranked_absences
from saltus.sample.inputs import SampleFiles
from saltus.sample.run import Caller, Job
from saltus.sample.shards import gather_shards, work_shard
from saltus.settings import Method

dna = random_dna(seed=23)
SPACING = 6000
# The reference's pieces, each a family (None for host DNA) and its bases; then the bases of the two haplotypes.
Locus = namedtuple("Locus", "reference first second")


def element(length):
    """Its ends differ from those of `host`, which leaves only one way to write its deletion."""
    return "C" + dna(length - 2) + "C"


def host(length):
    return "A" + dna(length - 2) + "A"


def lost(*pieces, heterozygous=False):
    return Locus(pieces, "", "".join(bases for _, bases in pieces) if heterozygous else "")


def solo(family, divergence=0.0, heterozygous=False):
    ltr = element(250)
    whole = ltr + "G" + dna(2498) + "G" + ltr[:20] + mutated(ltr[20:-20], divergence, seed=1) + ltr[-20:]
    return Locus([(family, whole)], ltr, whole if heterozygous else ltr)


def build_loci():
    before, after, inner, target, kept = host(1201), host(1201), element(700), "GTTAG", host(900)
    first, guest, second = host(2000), host(600), element(500)
    return {
        "tandem": lost(("one", element(1500)), ("other", element(900)), heterozygous=True),
        "pieces": lost(("split", element(900)), ("nested", element(600)), ("split", element(900))),
        "ends_off": lost((None, element(160)), ("short", element(2000)), (None, element(140))),
        "inner": Locus([("outer", before), ("inner", inner), ("outer", after)], before + after, before + after),
        "host_piece": Locus([("outer_2", first), ("guest", guest), ("outer_2", second)], *[first + guest] * 2),
        "duplication": Locus([(None, target), ("plain", element(1200)), (None, target)], target, target),
        "solo": solo("ltr"),
        "diverged_solo": solo("old_ltr", divergence=0.02, heterozygous=True),
        "replaced": Locus([("ousted", element(1400))], *[host(800)] * 2),
        "mostly_host": lost((None, element(1500)), ("bystander", element(500))),
        "internal": Locus([("hollow", kept + element(2500) + kept[::-1])], *[kept + kept[::-1]] * 2),
    }


def write_sample(folder, loci, elsewhere=""):
    """Leave the reads, reference, library and annotation, and give where each locus starts."""
    reference, haplotypes, starts, copies, library = "", ["", ""], {}, [], {}
    for name, locus in loci.items():
        spacer = host(SPACING)
        reference += spacer
        haplotypes = [haplotypes[0] + spacer + locus.first, haplotypes[1] + spacer + locus.second]
        starts[name] = len(reference)
        for family, bases in locus.reference:
            if family:
                copies.append((len(reference), len(reference) + len(bases), family))
                library[family] = library.get(family, "") + bases
            reference += bases
    # These are annotated across the copy that is nested in them, and the others in pieces.
    for family in ("outer", "outer_2"):
        if outer := [copy for copy in copies if copy[2] == family]:
            copies = [copy for copy in copies if copy not in outer] + [(outer[0][0], outer[1][1], family)]
    last = host(2 * SPACING)
    sequence(folder, reference + last, [own + last[:SPACING] + elsewhere + last[SPACING:] for own in haplotypes], 40)
    (folder / "library.fa").write_text("".join(f">{name}\n{bases}\n" for name, bases in library.items()))
    (folder / "tes.bed").write_text("".join(f"chr1\t{a}\t{b}\t{name}\t0\t+\n" for a, b, name in sorted(copies)))
    return starts


def passing_deletions(folder):
    """POS, SVLEN, family and genotype."""
    result = call(folder, folder / "out", "--annotation", folder / "tes.bed", "--method", "library", "--threads", 1)
    assert result.returncode == 0, result.stderr
    rows = [row for row in records(folder / "out" / "s.vcf.gz") if row[4] == "<DEL:ME>" and row[6] == "PASS"]
    infos = [dict(field.partition("=")[::2] for field in row[7].split(";")) for row in rows]
    return [
        (int(row[1]), int(info["SVLEN"]), info["MEINFO"].split(",")[0], row[9][:3])
        for row, info in zip(rows, infos, strict=True)
    ]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("absences")
    return folder, write_sample(folder, build_loci())


@pytest.fixture(scope="module")
def by_locus(built):
    """The calls at each locus, with POS counted from its start."""
    folder, starts = built
    calls = passing_deletions(folder)
    return {
        name: [(position - start, *rest) for position, *rest in calls if abs(position - start) < SPACING // 2]
        for name, start in starts.items()
    }


@pytest.mark.parametrize(
    ("locus", "expected"),
    [
        ("tandem", (0, -2400, "one", "0/1")),
        ("pieces", (0, -2400, "split", "1/1")),
        ("ends_off", (0, -2300, "short", "1/1")),
        ("inner", (1201, -700, "inner", "1/1")),
        ("host_piece", (2600, -500, "outer_2", "1/1")),
        ("duplication", (0, -1205, "plain", "1/1")),
        ("solo", (0, -2750, "ltr", "1/1")),
        ("diverged_solo", (0, -2750, "old_ltr", "0/1")),
        ("replaced", (0, -1400, "ousted", "1/1")),
    ],
)
def test_each_loss_gives_one_exact_record(by_locus, locus, expected):
    assert by_locus[locus] == [expected]


@pytest.mark.parametrize("locus", ["mostly_host", "internal"])
def test_other_deletions_are_no_missing_copies(by_locus, locus):
    assert by_locus[locus] == []


def test_homology_is_the_duplication_or_the_ltr_however_the_genome_is_cut(built, tmp_path):
    folder, starts = built
    job = Job(folder / "reference.fa", folder / "library.fa", folder / "tes.bed", Method.library)
    lanes = [folder / "reads.bam"]
    caller = Caller(job, [SampleFiles(id=None, fastq=[], bam=lanes, truth=[], assembly=[], ploidy="2")], tmp_path)
    evidence = caller.scan(lanes, None, tmp_path / "evidence")
    whole = caller.features(evidence).tables["absences"]
    found = dict(
        zip(whole.places.start, zip(whole.details.homology, whole.details.leaves_ltr, strict=True), strict=True)
    )
    assert [found[starts[name]] for name in ("duplication", "solo", "diverged_solo")] == [(5, 0), (250, 1), (250, 1)]

    shards = [work_shard(evidence, caller.reference, None, 1, shard, 23) for shard in range(23)]
    cut = gather_shards(shards, evidence, caller.reference.genome).tables["absences"]
    assert [rows_of(part) for part in cut.columns.values()] == [rows_of(part) for part in whole.columns.values()]


def test_a_pseudogenes_lost_intron_is_no_event(tmp_path):
    exons, intron = (host(300), host(400)), element(600)
    gene = exons[0] + intron + exons[1]
    loci = {"gene": Locus([(None, exons[0]), ("intronic", intron), (None, exons[1])], gene, gene)}
    loci["real"] = lost(("gone", element(600)), heterozygous=True)
    starts = write_sample(tmp_path, loci, elsewhere="".join(exons) + "A" * 30)
    assert passing_deletions(tmp_path) == [(starts["real"], -600, "gone", "0/1")]


def test_a_call_that_lost_outranks_no_other():
    start, end = np.array([0, 100, 1100, 5000]), np.array([1000, 2000, 2000, 6000])
    exact, rank = np.array([True, False, False, True]), np.array([0.7, 0.9, 0.8, 0.6])
    assert outranked_absences(start, end, exact, rank, np.ones(4, bool)).tolist() == [False, True, False, False]
