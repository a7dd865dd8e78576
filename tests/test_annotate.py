"""The copies that Saltus finds in a reference that comes without an annotation."""

import pytest
from handmade import mutated, random_dna, reverse_complement

from saltus.formats.fasta import prepare_reference
from saltus.library.annotate import annotate
from saltus.library.matcher import Matcher

dna = random_dna("annotate")
LTR, INSIDE, HOST, GUEST = dna(350), dna(3000), dna(4000), dna(900)
ELEMENT = LTR + INSIDE + LTR
RELATIVE = mutated(LTR, 0.06, seed=1) + mutated(INSIDE, 0.06, seed=2) + mutated(LTR, 0.06, seed=1)
LIBRARY = {"ltr": ELEMENT, "relative": RELATIVE, "host": HOST, "guest": GUEST}
FLANK = 1234


def copies_in(folder, locus):
    """With places counted from the start of `locus`."""
    flank = random_dna("flanks")
    (folder / "genome.fa").write_text(f">chr1\n{flank(FLANK)}{locus}{flank(FLANK)}\n")
    matcher = Matcher([(name, sequence.encode()) for name, sequence in LIBRARY.items()], folder)
    copies = annotate(prepare_reference(folder / "genome.fa", folder / "reference.fa"), matcher, 1)
    return [(copy.start - FLANK, copy.end - FLANK, copy.family) for copy in copies]


def diverged(text):
    """With every third base changed, so that a local alignment gains nothing by it."""
    return "".join(reverse_complement(base) if at % 3 == 1 else base for at, base in enumerate(text))


LOCI = {
    "nested twice over": (
        HOST[:1500] + ELEMENT[:2000] + GUEST + ELEMENT[1995:] + HOST[1495:],
        [(0, 8610, "host"), (1500, 6105, "ltr"), (3500, 4400, "guest")],
    ),
    "nested in its own family": (HOST[:2500] + HOST + HOST[2495:], [(0, 8005, "host"), (2500, 6500, "host")]),
    "nested in an LTR": (LTR[:200] + GUEST + ELEMENT[195:], [(0, 4605, "ltr"), (200, 1100, "guest")]),
    "two fragments that do not continue": (
        HOST[2000:3000] + GUEST + HOST[500:1500],
        [(0, 1000, "host"), (1000, 1900, "guest"), (1900, 2900, "host")],
    ),
    "two fragments with no copy between": (
        HOST[:2000] + dna(3000) + HOST[2000:],
        [(0, 2000, "host"), (5000, 7000, "host")],
    ),
    "internally deleted": (HOST[:800] + HOST[3000:], [(0, 1800, "host")]),
    "recombinant": (ELEMENT[:2600] + RELATIVE[2600:], [(0, 3700, "ltr")]),
    "in tandem": (GUEST * 2, [(0, 900, "guest"), (900, 1800, "guest")]),
    "two solo LTRs": (LTR * 2, [(0, 350, "ltr"), (350, 700, "ltr")]),
    "solo LTRs beside an element": (LTR + ELEMENT + LTR, [(0, 350, "ltr"), (350, 4050, "ltr"), (4050, 4400, "ltr")]),
    "diverged ends": (diverged(GUEST[:60]) + GUEST[60:-60] + diverged(GUEST[-60:]), [(0, 900, "guest")]),
}


@pytest.mark.parametrize("reverse", [False, True], ids=["+", "-"])
@pytest.mark.parametrize("name", LOCI)
def test_one_copy_for_one_element(tmp_path, name, reverse):
    locus, expected = LOCI[name]
    if reverse:
        locus = reverse_complement(locus)
        expected = sorted((len(locus) - end, len(locus) - start, family) for start, end, family in expected)
    near = [(pytest.approx(start, abs=10), pytest.approx(end, abs=10), family) for start, end, family in expected]
    assert copies_in(tmp_path, locus) == near


@pytest.mark.parametrize("second", [ELEMENT, RELATIVE], ids=["one family", "relatives"])
def test_tandem_elements_that_share_an_ltr_stay_two(tmp_path, second):
    (start, seam, _), (other_seam, end, _) = copies_in(tmp_path, ELEMENT[:-175] + second[175:])
    assert (start, end) == pytest.approx((0, 7050), abs=10)
    assert seam == other_seam and 3340 <= seam <= 3710
