"""Annotations in any form give the same copies, and are checked against the reference and the library."""

import gzip
import itertools
import subprocess
import sys

import pytest
from handmade import ALPHA, mutated, random_dna, reverse_complement
from hypothesis import given, settings
from hypothesis import strategies as st

from saltus.assets import asset
from saltus.classify.taxonomy import Taxonomy
from saltus.cohort.names import name_sites, with_annotated_classes
from saltus.errors import InputError
from saltus.formats import cells
from saltus.formats.annotation import Copy, read_annotation
from saltus.formats.fasta import prepare_reference
from saltus.formats.library import Entry
from saltus.library import identify
from saltus.library.matcher import Matcher
from saltus.library.reference import Reference
from saltus.variant import Allele, Call

dna = random_dna("annotations")
TAXONOMY = Taxonomy(asset("taxonomy.tsv"))
LTR = dna(300)
FAMILIES = {"roo": LTR + dna(2400) + LTR, "jockey": dna(1800), "pogo": dna(700)}
CLASSES = {"roo": ("LTR", "Pao"), "jockey": ("LINE", "Jockey"), "pogo": ("DNA", "TcMar")}
PATHS = {"roo": "ClassI/LTR/Bel-Pao", "jockey": "ClassI/LINE/Jockey", "pogo": "ClassII/TIR/Tc1-Mariner"}
LIBRARY = [Entry(name, sequence.encode()) for name, sequence in FAMILIES.items()]
GENE, SIMPLE, SATELLITE = (100, 900), (1000, 1300), (1400, 2426)


def build(names, divergence=0.03, spacing=1500):
    """A contig that starts with a gene, a simple repeat and a satellite, and its copies on alternate strands."""
    spacer = random_dna("spacers")
    satellite = "".join(mutated(ALPHA, 0.04, seed=seed) for seed in range(6))
    genome, copies = spacer(1000) + mutated("CAT" * 100, 0.08, seed=1) + spacer(100) + satellite, []
    for number, name in enumerate(names):
        genome += spacer(spacing + 37 * (number % 11))
        bases, strand = mutated(FAMILIES[name], divergence, seed=number), "+-"[number % 2]
        copies.append(Copy("chr1", len(genome), len(genome) + len(bases), name, strand))
        genome += bases if strand == "+" else reverse_complement(bases)
    return genome + spacer(10_000), copies


GENOME, COPIES = build(["roo", "jockey", "pogo", "jockey"])


def prepared(folder, text, library=LIBRARY, genome=GENOME):
    (folder / "genome.fa").write_text(f">chr1\n{genome}\n")
    (folder / "given.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
    reference = Reference(folder / "reference.fa", folder)
    prepare_reference(folder / "genome.fa", reference.genome)
    reference.annotate(library, folder / "given.txt", 1)
    return reference


def written(form, copies=COPIES):
    def row(n, copy):
        order, superfamily = CLASSES.get(copy.family, ("", ""))
        more = {"first": copy.start + 1, "inner": copy.start + 300, "before": copy.start - 4, "after": copy.end + 5}
        more |= {"c": copy.strand.replace("-", "C"), "order": order, "superfamily": superfamily}
        return form.format(n=n, **copy._asdict(), **more)

    return "".join(itertools.starmap(row, enumerate(copies, 1)))


def gff(kind, place, attributes, source="x"):
    return f"chr1\t{source}\t{kind}\t{place[0] + 1}\t{place[1]}\t.\t+\t.\t{attributes}\n"


BED = "{contig}\t{start}\t{end}\t{family}\t0\t{strand}\n"
GENES = "".join(
    gff(kind, GENE, "ID=g1;Name=Adh")
    for kind in ("gene", "mRNA", "exon", "five_prime_UTR", "protein", "enhancer", "transposable_element_gene")
)
WITH_CLASSES = {
    "TE GTF": written(
        'chr1\tx\texon\t{first}\t{end}\t9\t{strand}\t.\tgene_id "{family}"; transcript_id "{family}_dup{n}"; '
        'family_id "{superfamily}"; class_id "{order}";\n'
    )
    + gff("exon", GENE, 'gene_id "Adh"; transcript_id "Adh-RA";')
    + gff("exon", SATELLITE, 'gene_id "ALR"; family_id "centr"; class_id "Satellite";'),
    "EDTA": "##gff-version 3\n"
    + written(
        "chr1\tEDTA\trepeat_region\t{before}\t{after}\t.\t{strand}\t.\tID=r{n};Name={family};Method=structural\n"
        "chr1\tEDTA\ttarget_site_duplication\t{before}\t{start}\t.\t{strand}\t.\tID=t{n};Name={family}\n"
        "chr1\tEDTA\tlong_terminal_repeat\t{first}\t{inner}\t.\t{strand}\t.\tID=l{n};Parent=r{n};Name={family}\n"
        "chr1\tEDTA\t{order}_transposon\t{first}\t{end}\t.\t{strand}\t.\tID=TE_{n};Parent=r{n};Name={family};"
        "Classification={order}/{superfamily};Sequence_ontology=SO:0000186;Method=structural\n"
    )
    + gff("knob", SATELLITE, "ID=TE_homo_9;Name=knob180;Classification=knob/knob180"),
    "RepeatMasker": "   SW   perc perc perc  query     position in query    matching  repeat       position in repeat\n"
    "score   div. del. ins.  sequence  begin end   (left)   repeat    class/family begin  end    (left)  ID\n\n"
    "   30  8.0 0.0 0.0 chr1 1001 1300 (4460) + (CAT)n Simple_repeat 1 300 (0) 2 *\n"
    + written(" 900  3.0 0.0 0.0  chr1 {first} {end} (99) {c} {family} {order}/{superfamily} 1 300 (0) {n}\n"),
    "UCSC rmsk": "585\t90\t80\t0\t0\tchr1\t1000\t1300\t-9\t+\t(CAT)n\tSimple_repeat\tSimple_repeat\t1\t300\t0\t1\n"
    + written(
        "585\t900\t30\t1\t2\tchr1\t{start}\t{end}\t-99\t{strand}\t{family}\t{order}\t{superfamily}\t1\t9\t0\t{n}\n"
    ),
    "UCSC with a header": "#genoName\tgenoStart\tgenoEnd\tstrand\trepName\trepClass\trepFamily\n"
    + written("chr1\t{start}\t{end}\t{strand}\t{family}\t{order}\t{superfamily}\n"),
    "TEforest": written(
        "chr1\t{start}\t{end}\tISO1_{n}_{family}\t9\t{strand}\t{family}\t{superfamily}\t{order}\tRNA\n"
    ),
    "strand first": written("chr1\t{start}\t{end}\t{strand}\tAT1TE0000{n}\t{family}\t{order}/{superfamily}\n"),
    "a header in any order": "Class,End,Family,Strand,Start,Chromosome\n"
    + written("{order}/{superfamily},{end},{family},{strand},{start},chr1\n"),
    "labels in the names": written("chr1 {start} {end} {family}#{order}/{superfamily} 0 {strand}\n"),
}
WITHOUT_CLASSES = {
    "TAIR": GENES
    + written(
        "chr1\tTAIR10\ttransposable_element\t{first}\t{end}\t.\t{strand}\t.\t"
        "ID=AT1TE{n}0010;Name=AT1TE{n}0010;Alias={family}\n"
        "chr1\tTAIR10\ttransposon_fragment\t{first}\t{inner}\t.\t{strand}\t.\tParent=AT1TE{n}0010\n"
    ),
    "FlyBase": written(
        "chr1\tFlyBase\ttransposable_element\t{first}\t{end}\t.\t{strand}\t.\t"
        "ID=FBti001909{n};Name={family}{{}}27{n};Alias=TE1909{n}\n"
    )
    + GENES
    + gff("transposable_element_insertion_site", (50, 51), "ID=FBti0000001;Name=P{EP}1")
    + gff("match", GENE, "ID=m1;Name=est", "blastn"),
    "name first": written("{family}\tchr1\t{start}\t{end}\t{strand}\n"),
    "simple repeats by name": "chr1\t1000\t1300\t(CAT)n\t0\t+\nchr1\t100\t200\tAT_rich\t0\t+\n" + written(BED),
    "tandem repeats by sequence": "chr1\t1000\t1300\trep1\t0\t+\nchr1\t1400\t2426\tALR\t0\t+\n" + written(BED),
    "BED with genes": "chr1\t100\t900\tAdh\t0\t+\tfive_prime_UTR\nchr1\t100\t500\tAdh_exon_1\t0\t+\t.\n"
    + written(BED.replace("\n", "\ttransposable_element\n")),
}
FORMS = WITH_CLASSES | WITHOUT_CLASSES


@pytest.mark.parametrize("library", [LIBRARY, LIBRARY[:1], []], ids=["library", "part of it", "no library"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_tes_and_nothing_else(tmp_path, form, library):
    reference = prepared(tmp_path, FORMS[form], library)
    assert reference.copies == COPIES
    paths = {family: TAXONOMY.parse_label(label) for family, label in reference.classes.items()}
    assert paths == (PATHS if form in WITH_CLASSES else {})


@pytest.mark.parametrize("form", ["TAIR", "TE GTF", "UCSC rmsk"])
@pytest.mark.parametrize(
    "resave",
    [
        lambda text: gzip.compress(("\ufeff" + text.replace("\n", "\r\n")).encode()),
        lambda text: "My TEs\n\n" + text.replace("\n", "\n\t\t\n"),
        lambda text: "".join(
            ";".join('"' + cell.replace('"', '""') + '"' for cell in line.split("\t")) + "\n"
            for line in text.splitlines()
        ),
    ],
    ids=["Windows", "title and empty rows", "quoted"],
)
def test_annotations_as_people_save_them(tmp_path, form, resave):
    assert prepared(tmp_path, resave(FORMS[form]), []).copies == COPIES


@pytest.mark.parametrize("form", ["TAIR", "FlyBase", "RepeatMasker"])
def test_batches_do_not_change_what_is_read(tmp_path, monkeypatch, form):
    monkeypatch.setattr(cells, "BATCH_BYTES", 300)
    assert prepared(tmp_path, FORMS[form], []).copies == COPIES


@settings(deadline=None, derandomize=True, max_examples=40)
@given(
    st.permutations(["{contig}\t{start}\t{end}", "{family}", "{strand}", "{n}", "3.5"]), st.sampled_from(["chr1", "1"])
)
def test_columns_may_come_in_any_order(tmp_path_factory, columns, contig):
    copies = [copy._replace(contig=contig) for copy in COPIES]
    path = tmp_path_factory.getbasetemp() / "columns.tsv"
    path.write_text(written("\t".join(columns) + "\n", copies))
    assert read_annotation(path, {contig: len(GENOME), "2": 50_000, "3": 50_000}, []) == copies


def test_a_solo_ltr_is_a_copy_but_an_elements_ltr_is_not(tmp_path):
    rows = [
        ("LTR_retrotransposon", (100, 900)),
        ("long_terminal_repeat", (100, 200)),
        ("long_terminal_repeat", (950, 990)),
    ]
    (tmp_path / "a.gff").write_text("".join(gff(kind, place, "Name=Ty1") for kind, place in rows))
    assert [copy[1:3] for copy in read_annotation(tmp_path / "a.gff", {"chr1": 1000}, [])] == [(100, 900), (950, 990)]


@pytest.mark.parametrize("name", ["copy_{n}", "TE", "roo", "pogo", "."])
def test_a_copys_family_and_strand_are_what_its_bases_match(tmp_path, name):
    copies = prepared(tmp_path, written(BED.replace("{family}", name))).copies
    assert copies == COPIES
    assert prepared(tmp_path, written("chr1\t{start}\t{end}\n")).copies == COPIES


def test_a_name_is_judged_on_a_sample_unless_its_copies_disagree(tmp_path, monkeypatch):
    genome, copies = build(["pogo"] * 60 + ["jockey", "roo"] * 20, spacing=300)
    monkeypatch.setattr(identify, "SAMPLED_COPIES", 10)
    rows = [copy._replace(family="Tc9" if copy.family == "pogo" else "other") for copy in copies]
    assert prepared(tmp_path, written(BED, rows), genome=genome).copies == copies

    queries, match = [], Matcher.match
    monkeypatch.setattr(Matcher, "match", lambda self, own: queries.extend(own) or match(self, own))
    assert prepared(tmp_path, written(BED, rows[:60]), genome=genome).copies == copies[:60]
    assert len(queries) == 10


@pytest.mark.parametrize("count", [1, 15])
def test_old_copies_are_ordinary(tmp_path, count):
    genome, copies = build(list(FAMILIES) * count, divergence=0.35)
    assert prepared(tmp_path, written(BED, copies), genome=genome).copies == copies


def test_a_consensus_that_lacks_an_end_is_ordinary(tmp_path):
    genome, copies = build(["jockey"] * 40)
    library = [Entry("jockey", FAMILIES["jockey"][600:].encode())]
    assert prepared(tmp_path, written(BED, copies), library, genome).copies == copies


def test_a_library_of_other_families_is_ordinary(tmp_path):
    assert prepared(tmp_path, written(BED), [Entry("P", dna(2000).encode())]).copies == COPIES


def moved(copies, shift):
    return [copy._replace(start=copy.start + shift, end=copy.end + shift) for copy in copies]


@pytest.mark.parametrize("shift", [-250, 400, 5000])
@pytest.mark.parametrize("count", [1, 15])
@pytest.mark.parametrize("name", ["{family}", "copy_{n}"])
def test_another_release_is_refused(tmp_path, name, count, shift):
    genome, copies = build(list(FAMILIES) * count, spacing=12_000)
    with pytest.raises(InputError, match=r"given\.txt does not fit the reference"):
        prepared(tmp_path, written(BED.replace("{family}", name), moved(copies, shift)), genome=genome)


def test_a_release_that_moves_only_the_end_of_a_contig_is_refused(tmp_path):
    genome, copies = build(list(FAMILIES) * 25, spacing=6000)
    with pytest.raises(InputError, match=f"from chr1:{copies[55].start + 4000} to"):
        prepared(tmp_path, written(BED, copies[:55] + moved(copies[55:], 4000)), genome=genome)


def test_another_release_is_refused_without_a_library(tmp_path):
    genome, copies = build(list(FAMILIES) * 6, spacing=9000)
    assert prepared(tmp_path, written(BED, copies), [], genome).copies == copies
    with pytest.raises(InputError, match="does not fit the reference"):
        prepared(tmp_path, written(BED, moved(copies, 4000)), [], genome)


@pytest.mark.parametrize("library", [LIBRARY, []], ids=["library", "no library"])
@pytest.mark.parametrize(
    "form", [BED, 'chr1\tx\texon\t{first}\t{end}\t.\t+\t.\tgene_id "{family}";\n'], ids=["BED", "GTF"]
)
def test_a_list_of_genes_is_refused(tmp_path, form, library):
    genes = [Copy("chr1", 1000 * number, 1000 * number + 700, f"CG{number // 2}", "+") for number in range(80)]
    with pytest.raises(InputError, match="does not list TEs"):
        prepared(tmp_path, written(form, genes), library, dna(90_000))


def test_a_gff_of_genes_leaves_the_copies_to_the_library(tmp_path):
    assert [copy.family for copy in prepared(tmp_path, GENES).copies] == [copy.family for copy in COPIES]
    with pytest.raises(InputError, match="has no TE among its rows"):
        prepared(tmp_path, GENES, [])


def test_contigs_may_be_missing_on_one_side_but_not_named_differently(tmp_path):
    path = tmp_path / "a.bed"
    path.write_text("".join(f"{contig}\t10\t400\troo\n" for contig in ("X", "2L", "2R", "3L")))
    assert len(read_annotation(path, {"X": 1000}, [])) == 1
    assert len(read_annotation(path, dict.fromkeys(["X", "2L", "2R", "3L", *"abcdefgh"], 1000), [])) == 4
    with pytest.raises(InputError, match=r"3 of its 4 rows .* 2L, which the reference calls chr2L"):
        read_annotation(path, dict.fromkeys(["X", "chr2L", "chr2R", "chr3L"], 1000), [])


def test_the_annotation_gives_the_classes_that_the_library_lacks(tmp_path):
    library = [LIBRARY[0]._replace(label="LTR/unknown"), LIBRARY[1]._replace(label="LINE/L1")]
    reference = prepared(tmp_path, FORMS["UCSC rmsk"], library)
    sites = [Call(Allele(copy.contig, copy.start, copy.end, family=copy.family)) for copy in COPIES[:3]]
    named, _ = name_sites(with_annotated_classes(sites, reference.classes), reference.library, False, None, TAXONOMY)
    assert [site.superfamily for site in named] == [PATHS["roo"], "ClassI/LINE/L1", PATHS["pogo"]]


def test_only_reading_an_annotation_imports_polars():
    """Its threads do not survive a fork, and it would slow every start."""
    code = "import sys, saltus.cli.commands, saltus.sample.run; print('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"
