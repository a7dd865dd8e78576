"""Samples built base by base, without the simulator, so that every coordinate in the results has a known value."""

import random
from functools import cache
from itertools import product

import numpy as np

from saltus.align.aligner import align, build_index
from saltus.classify.profiles import BACKGROUND
from saltus.ltr.lineages import CLASSES
from saltus.ltr.model import load_lineage_model

# The AluY consensus (Dfam, CC0).
ALU = (
    "GGCCGGGCGCGGTGGCTCACGCCTGTAATCCCAGCACTTTGGGAGGCCGAGGCGGGCGGATCACGAGGTCAGGAGATCGAGACCATCCTGGCTAACACGG"
    "TGAAACCCCGTCTCTACTAAAAATACAAAAAATTAGCCGGGCGTGGTGGCGGGCGCCTGTAGTCCCAGCTACTCGGGAGGCTGAGGCAGGAGAATGGCGT"
    "GAACCCGGGAGGCGGAGCTTGCAGTGAGCCGAGATCGCGCCACTGCACTCCAGCCTGGGCGACAGAGCGAGACTCCGTCTCAAAAAAAAAAAAAAAAAAA"
)
# The consensus monomer of human alpha satellite.
ALPHA = (
    "AATCTGCAAGTGGATATTTGGACCGCTTTGAGGCCTTCGTTGGAAACGGGAATATCTTCATATAAAAACTAGACAGAAGCATTCTCAGAAACTTCTTTGT"
    "GATGTGTGCATTCAACTCACAGAGTTGAACCTTCCTTTTCATAGAGCAGTTTTGAAACACTCTTTTTGTAG"
)


def random_dna(seed):
    rng = random.Random(seed)
    return lambda length: "".join(rng.choices("ACGT", k=length))


def reverse_complement(text):
    return text.translate(str.maketrans("ACGT", "TGCA"))[::-1]


def sequence(folder, reference, haplotypes, depth=30, insert=400, extra_pairs=()):
    """Leave reference.fa and reads.bam, with error-free 125-base reads of the sample `s`."""
    rng = random.Random(1)
    pairs = list(extra_pairs)
    for number in range(depth * len(haplotypes[0]) // 250):
        source, size = haplotypes[number % len(haplotypes)], max(round(rng.gauss(insert, insert / 8)), 125)
        start = rng.randrange(len(source) - size)
        fragment = source[start : start + size]
        pairs.append(rng.sample([fragment[:125], reverse_complement(fragment)[:125]], 2))
    (folder / "reference.fa").write_text(f">chr1\n{reference}\n")
    for mate in (0, 1):
        text = "".join(f"@r{number}\n{pair[mate]}\n+\n{'I' * 125}\n" for number, pair in enumerate(pairs))
        (folder / f"{mate}.fq").write_text(text)
    build_index(folder / "reference.fa", folder, 1)
    align([(folder / "0.fq", folder / "1.fq")], folder, "s", folder / "reads.bam", 1)
    return folder


def labelled_families(path, labels, families=14, seed=0):
    """Write a FASTA in which each label has a motif of its own, spread through otherwise unrelated families."""
    with path.open("w") as out:
        for label in labels:
            motif, dna = random_dna(label)(24), random_dna(f"{label}{seed}")
            out.writelines(
                f">{label.replace('/', '_')}{n}#{label}\n{motif}{dna(60)}{motif}{dna(400)}{motif}\n"
                for n in range(families)
            )
    return path


def mutated(text, rate, seed, indels=0):
    rng = random.Random(seed)
    bases = [rng.choice("ACGT".replace(base, "")) if rng.random() < rate else base for base in text]
    for _ in range(indels):
        at, size = rng.randrange(len(bases)), rng.randint(1, 12)
        bases[at : at + size] = rng.choice([[], bases[at : at + size] + rng.choices("ACGT", k=size)])
    return "".join(bases)


@cache
def ltr_element(lineage, length):
    """An element with LTRs of 400 bases and each domain's likeliest protein in the shipped model; and those genes."""
    code = "FFLLSSSSYY**CC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"
    codons = list(zip(map("".join, product("TCAG", repeat=3)), code, strict=True))
    model, number = load_lineage_model(), CLASSES.index(f"ClassI/LTR/{lineage}")
    rng, dna, genes = random.Random(lineage), random_dna(lineage), {}
    for locator, tables in zip(model.locators, model.tables, strict=True):
        if number in tables.classes and locator.domain not in genes:
            scores = tables.scores[list(tables.classes).index(number)]
            best = (scores[scores.any(axis=1)] + np.log2(BACKGROUND)).argmax(axis=1)
            protein = ["ACDEFGHIKLMNPQRSTVWY"[at] for at in best]
            genes[locator.domain] = "".join(rng.choice([c for c, own in codons if own == a]) for a in protein)
    ltr, coding = dna(400), dna(200) + "".join(gene + dna(30) for gene in genes.values())
    return ltr + coding + dna(length - 800 - len(coding)) + ltr, genes


def with_events(reference, events):
    """Each event is a place and what is inserted there, with 8 bases duplicated, or how many bases are missing."""
    for place, change in sorted(events, key=lambda event: -event[0]):
        if isinstance(change, int):
            reference = reference[:place] + reference[place + change :]
        else:
            reference = reference[: place + 8] + change + reference[place:]
    return reference


MARKUP = "<img src=x onerror=alert(1)>"
ODD_FAMILY = "=<i>a|b;c,d"


def write_cohort(folder):
    """Five samples, whose genotypes are in test_cohort.py, with reference.fa, library.fa and samples.csv."""
    dna = random_dna(seed=7)
    long, other = dna(1500), dna(900)
    reference = dna(30_000) + long + dna(3500) + other + dna(4000)
    alu, missing = (5000, ALU), (30_000, 1500)
    samples = {
        "a": ("", [[alu, (12_000, long), (20_000, other)], [alu, (20_000, other)]]),
        MARKUP: ("diploid", [[alu, (12_000, other), missing], [(12_000, other)]]),
        "c": ("2", [[(18_000, 4000), missing]]),
        "male": ("2 chr1=1", [[alu]]),
        "pool": ("pool", [[alu, (20_000, other)], *[[(20_000, other)]] * 3]),
    }
    rows = ["sample,bam,ploidy"]
    for number, (name, (ploidy, haplotypes)) in enumerate(samples.items()):
        (own := folder / str(number)).mkdir()
        sequence(own, reference, [with_events(reference, events) for events in haplotypes], 20 + 100 * (name == "pool"))
        rows.append(f"{name},{number}/reads.bam,{ploidy}")
    (folder / "samples.csv").write_text("\n".join(rows) + "\n")
    (folder / "reference.fa").write_text(f">chr1\n{reference}\n")
    (folder / "library.fa").write_text(
        f">alu#Unknown\n{ALU}\n>long#LTR/Copia\n{long}\n>{ODD_FAMILY}#DNA/hAT\n{other}\n"
    )
    return folder
