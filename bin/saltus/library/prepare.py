"""From the user's library and annotation to whole elements and their copies in the reference."""

from pathlib import Path
from typing import NamedTuple

import pysam

from saltus.formats.annotation import Annotation, Copy, load_annotation
from saltus.formats.labels import is_unknown
from saltus.formats.library import Entry
from saltus.library.annotate import copies_of_hits, scan_genome
from saltus.library.dovetails import join_dovetails
from saltus.library.elements import Home, homes_of_parts, lift_hits
from saltus.library.identify import OTHER_STRAND
from saltus.library.ltr_pairs import LONGEST_JOINT, join_ltrs, ltr_parts
from saltus.library.matcher import GenomeMatches, Matcher
from saltus.library.verify import verified
from saltus.progress import log


class Prepared(NamedTuple):
    elements: list[Entry]
    copies: list[Copy]
    classes: dict[str, str]  # the labels that the annotation has for families


def elements_and_copies(
    genome: Path, library: list[Entry], annotation: Path | None, threads: int, workdir: Path
) -> Prepared:
    """The copies come from the annotation, or from the library if there is none or it is empty."""

    def scan() -> GenomeMatches:
        return scan_genome(genome, Matcher([entry[:2] for entry in library], workdir), threads)

    with pysam.FastaFile(str(genome)) as fasta:
        contigs = dict(zip(fasta.references, fasta.lengths, strict=True))
    library = join_dovetails(library)
    if annotation:
        given = load_annotation(annotation, contigs, _names(library))
        if given.copies:
            evidence = copies_of_hits(genome, scan(), library) if _needs_scan(library, given.copies) else given.copies
            elements = join_ltrs(library, evidence)
            copies, classes = verified(annotation, _as_elements(given, elements), genome, elements, threads, workdir)
            return Prepared([_labelled(entry, classes) for entry in elements], copies, classes)
        log.warning("%s lists no TE, so it is not used.", annotation)
    if not library:
        return Prepared([], [], {})
    hits = scan()
    copies = copies_of_hits(genome, hits, library)
    elements = join_ltrs(library, copies)
    if elements != library:
        copies = copies_of_hits(genome, lift_hits(hits, library, elements), elements)
    return Prepared(elements, copies, {})


def _labelled(entry: Entry, classes: dict[str, str]) -> Entry:
    """The annotation's class, where the library gives none, or only the order that the annotation starts with."""
    label = "_".join(classes.get(entry.name, "").split())
    order = entry.label.partition("/")[0]
    adds_to_it = is_unknown(order) or (is_unknown(entry.label) and label.lower().startswith(f"{order.lower()}/"))
    return entry._replace(label=label) if label and adds_to_it else entry


def _names(library: list[Entry]) -> list[str]:
    return [*(entry.name for entry in library), *homes_of_parts(library)]


def _needs_scan(library: list[Entry], given: list[Copy]) -> bool:
    """Whether the library has parts of LTR elements to pair, of which an annotation by other names says nothing."""
    names = set(_names(library))
    if sum(copy.family in names for copy in given) >= len(given) / 2:
        return False
    return sum(entry.label.upper().startswith("LTR") for entry in ltr_parts(library)) >= 2


def _as_elements(annotation: Annotation, library: list[Entry]) -> Annotation:
    """Rows that name a part take the name of its element."""
    homes, copies = homes_of_parts(library), annotation.copies
    renamed = []
    for number, copy in enumerate(copies):
        if copy.family in homes:
            element, part = _choose_home(copy, copies[max(number - 1, 0) : number + 2], homes[copy.family])
            copy = copy._replace(family=element.name, strand=OTHER_STRAND[copy.strand] if part.reverse else copy.strand)
        renamed.append(copy)
    inherited = {home.element.name: label for name, label in annotation.labels.items() for home in homes.get(name, ())}
    return annotation._replace(copies=renamed, labels=inherited | annotation.labels)


def _choose_home(copy: Copy, around: list[Copy], homes: list[Home]) -> Home:
    """A part that several elements share goes to the one whose other part it adjoins, or else to the first."""
    adjoining = {
        other.family
        for other in around
        if other.contig == copy.contig and max(other.start - copy.end, copy.start - other.end) <= LONGEST_JOINT
    } - {copy.family}
    for home in homes:
        if home.element.name in adjoining or any(part.name in adjoining for part in home.element.parts):
            return home
    return homes[0]
