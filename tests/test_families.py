"""Libraries built from a cohort's sites, on elements and references that are put together base by base."""

from dataclasses import replace

import edlib
import pysam
import pytest
from handmade import ALU, mutated, random_dna, reverse_complement

from saltus.assets import asset
from saltus.classify.taxonomy import Taxonomy
from saltus.cohort.families import build_families
from saltus.cohort.names import name_sites
from saltus.evidence.axis import Axis
from saltus.evidence.genome import Genome
from saltus.formats.library import Entry
from saltus.variant import Allele, Call, Interval, Ltr

dna = random_dna("families")
LTR, OTHER_LTR = "TG" + dna(326) + "CA", "TG" + dna(346) + "CA"
ELEMENT, OTHER_ELEMENT = LTR + dna(4000) + LTR, OTHER_LTR + dna(3000) + OTHER_LTR
LINE, TRANSPOSON = dna(4000), dna(1500)
EMPTY = dna(20_000)  # the start of every reference, where the sites are
TSD = 5


def inserted(element):
    """As a reference has it: between a duplicated target site, and apart from the next one."""
    target = dna(TSD)
    return dna(700) + target + element + target + dna(700)


def whole(sequence):
    return {"sequence": sequence, "length": len(sequence)}


def ends(sequence, size=450):
    """With the guess and the range that a site has when nothing explains its ends."""
    lengths = {"length": 2000, "shortest": 2 * size, "longest": 20_000}
    return {"left_sequence": sequence[:size], "right_sequence": sequence[-size:], **lengths}


def site(number, shown):
    start = 500 + 600 * number
    target = EMPTY[start : start + TSD]
    fields = dict(shown, length=shown["length"] + TSD)
    for name in {"sequence", "left_sequence"} & fields.keys():
        fields[name] = target + fields[name]
    exact = {"left_exact": True, "right_exact": True}
    return Call(Allele("chr1", start, start + TSD, tsd=TSD, tsd_sequence=target, **exact, **fields))


@pytest.fixture
def build(tmp_path):
    def built(shown, *copies):
        """The sites' alleles, and the consensus of each family."""
        reference = EMPTY + "".join(copies)
        (path := tmp_path / "reference.fa").write_text(f">chr1\n{reference}\n")
        pysam.faidx(str(path))
        sites = [site(number, own) for number, own in enumerate(shown)]
        calls, library = build_families(sites, Genome(path, Axis({"chr1": len(reference)})), 1, tmp_path)
        return [call.allele for call in calls], {entry.name: entry.sequence.decode() for entry in library}

    return built


def edits(consensus, element):
    return min(edlib.align(consensus, own)["editDistance"] for own in (element, reverse_complement(element)))


def families(alleles):
    return {allele.family for allele in alleles}


def test_a_composite_insertion_does_not_join_two_families(build):
    alleles, library = build([whole(LTR + OTHER_LTR), *[whole(LTR)] * 3, *[whole(OTHER_LTR)] * 2])
    (one,), (other,) = families(alleles[1:4]), families(alleles[4:])
    assert (edits(library[one], LTR), edits(library[other], OTHER_LTR), len(library)) == (0, 0, 2)
    assert not alleles[0].family


def test_an_element_nested_in_a_source_keeps_its_own_family(build):
    host = TRANSPOSON[:700] + ALU + TRANSPOSON[700:]
    source = Interval("chr1", len(EMPTY), len(EMPTY) + len(host), 1)
    copy = ends(host) | {"source": source, "length": len(host)}
    alleles, library = build([*[copy] * 3, *[whole(ALU)] * 2], host, dna(500))
    (outer,), (nested,) = families(alleles[:3]), families(alleles[3:])
    assert outer != nested
    assert edits(library[nested], ALU) == 0


def test_one_long_source_does_not_take_over_a_family(build):
    stretch = TRANSPOSON + dna(6000)
    source = Interval("chr1", len(EMPTY), len(EMPTY) + len(stretch), 1)
    duplication = ends(stretch) | {"source": source, "length": len(stretch)}
    alleles, library = build([duplication, *[whole(TRANSPOSON)] * 2], stretch, dna(500))
    (family,) = families(alleles[1:])
    assert edits(library[family], TRANSPOSON) == 0


def test_solo_truncated_and_whole_copies_are_one_family_and_say_what_they_are(build):
    shown = [whole(LTR), ends(ELEMENT), ends(reverse_complement(ELEMENT)), ends(ELEMENT[2000:])]
    alleles, library = build(shown, inserted(ELEMENT))
    (consensus,) = library.values()
    assert edits(consensus, ELEMENT) == 0
    way = 1 if consensus == ELEMENT else -1
    assert [allele.strand * way for allele in alleles] == [1, 1, -1, 1]
    assert [allele.ltr for allele in alleles] == [Ltr.solo, Ltr.whole, Ltr.whole, Ltr.partial]
    assert [allele.length - TSD for allele in alleles] == [330, 4660, 4660, 2660]
    truncated = (2000, 4660) if way > 0 else (0, 2660)
    assert [(allele.te_start, allele.te_end) for allele in alleles] == [(0, 330), (0, 4660), (0, 4660), truncated]
    assert alleles[0].sequence[TSD:] == LTR


def test_solo_ltrs_grow_into_the_polished_element(build):
    copies = [mutated(ELEMENT, 0.02, seed) for seed in range(5)]
    copies[0] = copies[0][:2000] + TRANSPOSON + copies[0][2000:]
    _, library = build([whole(LTR)] * 2, *map(inserted, copies))
    assert edits(library["family_1"], ELEMENT) <= 10  # each copy has 90


def test_two_solo_ltrs_in_line_are_not_an_element(build):
    _, library = build([whole(LTR)] * 2, inserted(LTR), inserted(LTR))
    assert edits(library["family_1"], LTR) == 0


def test_two_solo_ltrs_in_a_duplicated_segment_are_not_an_element(build):
    segment = inserted(LTR) + inserted(LTR)
    _, library = build([whole(LTR)] * 2, segment, dna(21_000), segment)
    assert edits(library["family_1"], LTR) == 0


def test_a_fixed_target_site_does_not_pair_two_copies(build):
    _, library = build([whole(LTR)] * 2, *(f"TTAA{LTR}TTAA{dna(1000)}" for _ in range(2)))
    assert edits(library["family_1"], LTR) == 0


def test_a_truncated_copy_grows_as_far_as_the_references_copies_agree(build):
    copies = [LINE, LINE, reverse_complement(LINE), LINE[1200:], LINE[2200:]]
    _, library = build([whole(LINE[3400:])], *map(inserted, copies))
    assert edits(library["family_1"], LINE) <= 5


def test_relatives_with_one_terminus_in_common_are_two_families(build):
    relative = TRANSPOSON[:120] + dna(1400)
    alleles, _ = build([*[whole(TRANSPOSON)] * 4, *[whole(relative)] * 3])
    assert [allele.family for allele in alleles] == ["family_1"] * 4 + ["family_2"] * 3


def test_an_unseen_middle_gives_no_length(build):
    alleles, library = build([ends(OTHER_ELEMENT)] * 2)
    assert "N" * 50 in library["family_1"]
    assert [(allele.length, allele.longest) for allele in alleles] == [(2005, 20_000)] * 2


def test_sites_with_no_sequence_give_no_library(build):
    alleles, library = build([{"length": 300}, whole("A" * 80)])
    assert (families(alleles), library) == ({""}, {})


@pytest.mark.parametrize(
    ("path", "probability", "insertions", "family", "superfamily"),
    [
        ("ClassI/LTR/Copia", 0.85, 5, "family_1", "ClassI/LTR/Copia"),
        ("ClassI/LTR/Copia", 0.6, 5, "family_1", ""),
        ("ClassI/LTR/Copia/Ale", 0.6, 5, "family_1", "ClassI/LTR/Copia"),
        ("ClassI/LINE/Jockey", 0.85, 1, "", ""),
        ("ClassI/LINE/Jockey", 0.99, 1, "family_1", "ClassI/LINE/Jockey"),
        ("NonTE/CDS", 0.6, 5, "", ""),
    ],
)
def test_a_built_family_has_a_class_only_if_that_is_sure(tmp_path, path, probability, insertions, family, superfamily):
    table = tmp_path / "classification.tsv"
    table.write_text(f"id\tpath\tprobability\trepeatmasker\nfamily_1\t{path}\t{probability}\tlabel\n")
    allele = replace(site(0, whole(LTR)).allele, family="family_1", te_end=len(LTR))
    library, taxonomy = [Entry("family_1", LTR.encode())], Taxonomy(asset("taxonomy.tsv"))
    (named, *_), _ = name_sites([Call(allele)] * insertions, library, True, table, taxonomy)
    assert (named.allele.family, named.superfamily) == (family, superfamily)
    assert named.allele.te_end == (len(LTR) if family else 0)
