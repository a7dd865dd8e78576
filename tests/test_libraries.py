"""Which records of a library are TEs, and which are one family."""

import gzip

import pytest
from handmade import mutated, random_dna, reverse_complement

from saltus.errors import InputError, Problems
from saltus.formats.library import read_tes, write_library
from saltus.library.reference import Reference
from saltus.sample.inputs import check_inputs

dna = random_dna("libraries")
ROO, DOC, POGO = dna(1200), dna(900), dna(600)


def fasta(*records):
    return "".join(f">{header}\n{sequence}\n" for header, sequence in records)


def read(folder, text):
    (folder / "library").write_bytes(gzip.compress(text.encode()))
    return [(entry.name, entry.sequence.decode(), entry.label) for entry in read_tes(folder / "library")]


@pytest.mark.parametrize(
    ("headers", "names"),
    [
        (
            ["Drosophila melanogaster roo", "Drosophila simulans Doc, complete"],
            ["Drosophila_melanogaster_roo", "Drosophila_simulans_Doc"],
        ),
        (["D. melanogaster roo#LTR/Pao", "D. melanogaster Doc#LINE"], ["D._melanogaster_roo", "D._melanogaster_Doc"]),
        (["TE_1#LTR/Pao ( Size = 9 )", "TE_1#LINE ( Size = 4 )"], ["TE_1", "TE_1_2"]),
        (["roo of the fly", "Doc of the fly"], ["roo", "Doc"]),
    ],
)
def test_unrelated_records_are_never_one_family(tmp_path, headers, names):
    tailed = [ROO + "A" * 60, DOC + "A" * 60]
    assert [entry[0] for entry in read(tmp_path, fasta(*zip(headers, tailed, strict=True)))] == names


def test_relatives_that_share_a_name_are_one_family_and_stay_so(tmp_path):
    records = [("a one", ROO), ("a one", DOC), ("a one", reverse_complement(mutated(ROO[300:], 0.15, seed=1)))]
    records += [("a_one_2", POGO), ("b copy 1", POGO), ("b copy 2", mutated(POGO, 0.1, seed=2))]
    assert [entry[0] for entry in read(tmp_path, fasta(*records))] == ["a_one", "a_one_3", "a_one", "a_one_2", "b", "b"]
    write_library(tmp_path / "again.fa", entries := read_tes(tmp_path / "library"))
    assert [entry[:2] for entry in read_tes(tmp_path / "again.fa")] == [entry[:2] for entry in entries]


@pytest.mark.parametrize(
    "header",
    [
        "a#knob/TR-1",
        "a#Cent/CentC",
        "a#Centro/tandem",
        "a#subtelomere/4-12-1",
        "a#rDNA/45S",
        "a#Other/Gene",
        "a\tSAT\tZea",
    ],
)
def test_satellites_and_genes_are_left_out(tmp_path, header):
    kept = [("b#SINE/tRNA", DOC), ("c#Centaur", POGO)]
    assert [entry[0] for entry in read(tmp_path, fasta((header, ROO), *kept))] == ["b", "c"]


def test_deeptes_answer_is_the_label_and_no_part_of_the_name(tmp_path):
    records = [("a#Unknown__ClassI_LTR_Copia", ROO), ("b__ClassII_DNA_hAT_MITE", DOC), ("c#__unknown", POGO)]
    assert read(tmp_path, fasta(*records)) == [("a", ROO, "LTR/Copia"), ("b", DOC, "DNA/hAT"), ("c", POGO, "Unknown")]


def embl(opening, sequence):
    lines = "".join(f"     {sequence[at : at + 60].lower()} {at + 60}\n" for at in range(0, len(sequence), 60))
    return f"{opening.format(len(sequence))}\nXX\nSQ   Sequence {len(sequence)} BP;\n{lines}//\n"


def genbank(name, sequence, features=""):
    lines = "".join(f"{at + 1:9} {sequence[at : at + 60].lower()}\n" for at in range(0, len(sequence), 60))
    locus = f"LOCUS       {name:16} {len(sequence):11} bp    DNA     linear   INV 14-NOV-2006\n"
    return f"{locus}DEFINITION  An element.\nFEATURES             Location/Qualifiers\n{features}ORIGIN\n{lines}//\n"


def test_embl_as_dfam_repbase_and_repeatmasker_write_it(tmp_path):
    notes = "\nCC   RepeatMasker Annotations:\nCC        Type: {}\nCC        SubType: {}\nCC        Species: fly"
    text = "CC   A notice\nXX\n"
    text += embl("ID   DF000000001; SV 4; linear; DNA; STD; UNC; {} BP.\nNM   roo" + notes.format("LTR", "Pao"), ROO)
    text += embl("ID   DOC      repbase;    DNA;    INV; {} BP.\nKW   Jockey; Non-LTR Retrotransposon; DOC.", DOC)
    text += embl("ID   SAR     repeatmasker; DNA;  ???;  {} BP." + notes.format("Satellite", ""), dna(120))
    text += embl("ID   pogo    standard; DNA; INV; {} BP.\nSY   synonym: x\nFT   source          X59837:1..600", POGO)
    expected = [("roo", ROO, "LTR/Pao"), ("DOC", DOC, "Non-LTR/Jockey"), ("pogo", POGO, "")]
    assert read(tmp_path, text) == read(tmp_path, text.replace("\n", "\r\n")) == expected
    with pytest.raises(InputError, match="library cannot be read"):
        read(tmp_path, text[:-100])


def test_genbank_gives_the_element_that_a_record_marks(tmp_path):
    marked = f'     mobile_element  complement(101..1000)\n{" " * 21}/mobile_element_type="retrotransposon:Doc"\n'
    text = genbank("roo", ROO) + genbank("X17551", dna(100) + reverse_complement(DOC) + dna(50), marked)
    assert read(tmp_path, text) == [("roo", ROO, ""), ("Doc", DOC, "")]


def test_a_genome_is_no_library_but_a_giant_element_is(tmp_path):
    long = dna(80_000)
    with pytest.raises(InputError, match="looks like a genome, not a TE library: chr1 has 80,000 bases"):
        read(tmp_path, fasta(("chr1", long), ("chrM", ROO)))
    assert len(read(tmp_path, fasta(("Voyager#DNA/Starship", long), ("roo", ROO)))) == 2


def test_a_small_reference_is_no_library_but_may_hold_the_consensuses(tmp_path):
    (tmp_path / "genome.fa").write_text(fasta(("chr1", dna(9000)), ("roo", ROO)))
    (tmp_path / "tes.fa").write_text(fasta(("roo", ROO)))
    problems = Problems()
    for library in ("tes.fa", "genome.fa"):
        check_inputs(
            {"genome": tmp_path / "genome.fa", "library": tmp_path / library},
            [],
            Reference(tmp_path / "reference.fa", tmp_path),
            problems,
        )
    assert [problem.split("/")[-1][:33] for problem in problems.found] == ["genome.fa is the reference genome"]
