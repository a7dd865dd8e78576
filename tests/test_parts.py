"""Library entries that are parts of one element, as the reference folder joins them."""

import pytest
from handmade import mutated, random_dna, reverse_complement

from saltus.formats.fasta import prepare_reference
from saltus.formats.library import read_tes
from saltus.library import prepare
from saltus.library.reference import Reference

dna = random_dna("parts")
LTR, INSIDE, OTHER_INSIDE, LINE = dna(350), dna(3000), dna(2500), dna(6000)
ELEMENT = LTR + INSIDE + LTR
UNRELATED_NAMES = {"family-3#LTR/Copia": LTR, "family-8#LTR/Copia": INSIDE}


def prepared(folder, library, genome, rows=None):
    """The folder's library by name, and its copies."""
    (folder / "given.fa").write_text("".join(f">{name}\n{sequence}\n" for name, sequence in library.items()))
    (folder / "genome.fa").write_text(f">chr1\n{genome}\n")
    annotation = folder / "given.bed" if rows else None
    if annotation:
        annotation.write_text("".join("chr1\t{}\t{}\t{}\t0\t{}\n".format(*row) for row in rows))
    reference = Reference(folder / "reference.fa", folder)
    prepare_reference(folder / "genome.fa", reference.genome)
    reference.annotate(read_tes(folder / "given.fa"), annotation, 1)
    return {entry.name: entry.sequence.decode() for entry in reference.library}, [c[1:5] for c in reference.copies]


def near(start, end, family, strand):
    return pytest.approx(start, abs=8), pytest.approx(end, abs=8), family, strand


@pytest.fixture
def no_scan(monkeypatch):
    monkeypatch.setattr(prepare, "scan_genome", lambda *_: pytest.fail("the genome was scanned"))


@pytest.mark.parametrize("strand", "+-")
@pytest.mark.parametrize("ltr", [LTR, reverse_complement(LTR)], ids=["same strand", "opposite strands"])
def test_a_reference_copy_pairs_parts_with_unrelated_names(tmp_path, strand, ltr):
    copy = mutated(ELEMENT if strand == "+" else reverse_complement(ELEMENT), 0.03, seed=1)
    genome = dna(2000) + copy + dna(2000) + LTR + dna(2000)
    library, copies = prepared(tmp_path, UNRELATED_NAMES | {"family-3#LTR/Copia": ltr}, genome)
    assert library == {"family-8": ELEMENT}
    assert copies == [near(2000, 5700, "family-8", strand), near(7700, 8050, "family-8", "+")]


def test_an_annotation_pairs_the_parts_and_its_rows_take_the_elements_names(tmp_path, no_scan):
    library = {"TE_1_LTR#LTR/Copia": LTR, "TE_2_INT#LTR/Copia": INSIDE, "TE_3_INT#LTR/Copia": OTHER_INSIDE}
    first = [(1000, 1350, "TE_1_LTR", "-"), (1350, 4350, "TE_2_INT", "-"), (4350, 4700, "TE_1_LTR", "-")]
    second = [(6000, 6350, "TE_1_LTR", "+"), (6350, 8850, "TE_3_INT", "+"), (8850, 9200, "TE_1_LTR", "+")]
    genome = dna(1000) + reverse_complement(ELEMENT) + dna(1300) + LTR + OTHER_INSIDE + LTR + dna(800)
    joined, copies = prepared(tmp_path, library, genome, first + second)
    assert joined == {"TE_2": ELEMENT, "TE_3": LTR + OTHER_INSIDE + LTR}
    assert [copy[2] for copy in copies] == ["TE_2"] * 3 + ["TE_3"] * 3


def test_an_annotation_by_other_names_keeps_its_places_and_the_genome_pairs_the_parts(tmp_path):
    found = prepared(tmp_path, UNRELATED_NAMES, dna(2000) + ELEMENT + dna(2000), [(2003, 5690, "Ty9", "+")])
    assert found == ({"family-8": ELEMENT}, [(2003, 5690, "family-8", "+")])


def test_whole_elements_need_no_scan_whatever_the_annotation_names(tmp_path, no_scan):
    library = {"a#LTR/Copia": ELEMENT, "b#LTR/Copia": LTR + OTHER_INSIDE + LTR}
    assert list(prepared(tmp_path, library, dna(100) + ELEMENT, [(100, 3800, "Ty9", "+")])[0]) == ["a", "b"]


def test_a_host_around_a_nested_element_is_not_its_ltr(tmp_path):
    host = dna(1200)
    genome = dna(2000) + host[:605] + INSIDE + host[600:] + dna(2000)
    library = {"host": host, "guest": INSIDE}
    assert prepared(tmp_path, library, genome)[0] == library


def test_a_line_between_two_sines_is_not_an_ltr_element(tmp_path):
    library = {"sine#SINE/Alu": LTR, "line#LINE/L1": INSIDE}
    assert prepared(tmp_path, library, dna(2000) + ELEMENT + dna(2000))[0] == {"sine": LTR, "line": INSIDE}


def test_one_flanked_copy_among_many_is_chance(tmp_path):
    genome = dna(1000) + ELEMENT + "".join(dna(1000) + INSIDE for _ in range(5))
    library = {"short": LTR, "long": INSIDE}
    assert prepared(tmp_path, library, genome)[0] == library


@pytest.mark.parametrize("middle", [LINE[2000:5300], reverse_complement(LINE[2000:5300])], ids=["+", "-"])
def test_overlapping_entries_become_one_element_for_each_last_part(tmp_path, middle):
    older_end = LINE[5150:5300] + mutated(LINE[5300:], 0.05, seed=2)
    parts = {"La_5end": LINE[:2150], "Lp_orf2": middle, "La_3end": LINE[5150:], "Lb_3end": older_end}
    genome = dna(2000) + LINE[1000:] + dna(2000)
    library, copies = prepared(tmp_path, {f"{name}#LINE/L1": text for name, text in parts.items()}, genome)
    assert library == {"La": LINE, "Lb": LINE[:5150] + older_end}
    assert copies == [near(2000, 7000, "La", "+")]


def test_an_annotation_may_name_a_part_of_a_line_or_its_stem(tmp_path, no_scan):
    library = {"La_5end": LINE[:2150], "Lp_orf2": LINE[2000:5300], "La_3end": LINE[5150:]}
    rows = [(100, 900, "La_5end", "+"), (2000, 2900, "Lp", "-"), (4000, 4500, "La", "+")]
    genome = dna(100) + LINE[:800] + dna(1100) + reverse_complement(LINE[3000:3900]) + dna(1100) + LINE[5500:]
    assert {copy[2] for copy in prepared(tmp_path, library, genome, rows)[1]} == {"La"}


@pytest.mark.parametrize(
    "library",
    [
        {"one": ELEMENT, "other": LTR + OTHER_INSIDE + LTR},
        {"one": INSIDE + "A" * 120, "other": "A" * 120 + OTHER_INSIDE},
        {"one": LINE, "other": LINE[-400:]},
    ],
    ids=["a shared LTR", "a tail", "one within the other"],
)
def test_other_overlaps_join_nothing(tmp_path, library):
    assert prepared(tmp_path, library, dna(3000)) == (library, [])


def test_names_pair_an_inside_that_ends_in_a_bare_i_but_not_two_insides(tmp_path):
    twice = dna(8000)
    library = {"COPIA8AI": INSIDE, "COPIA8ALTR": LTR, "ERV17": twice, "ERV17-int": twice}
    assert prepared(tmp_path, library, dna(3000))[0] == {"COPIA8A": ELEMENT, "ERV17": twice, "ERV17-int": twice}
