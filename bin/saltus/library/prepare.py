"""From the user's library and annotation to whole elements and their copies in the reference."""

from pathlib import Path

import pysam

from saltus.formats.annotation import Copy, read_annotation
from saltus.formats.library import Entry
from saltus.library.annotate import copies_of_hits, scan_genome
from saltus.library.dovetails import join_dovetails
from saltus.library.elements import Home, homes_of_parts, lift_hits
from saltus.library.ltr_pairs import LONGEST_JOINT, join_ltrs, ltr_parts
from saltus.library.matcher import Matcher
from saltus.progress import log
from saltus.table import Table

OTHER_STRAND = {"+": "-", "-": "+", ".": "."}


def elements_and_copies(
    genome: Path, library: list[Entry], annotation: Path | None, threads: int, workdir: Path
) -> tuple[list[Entry], list[Copy]]:
    """The copies come from the annotation, or from the library if there is none or it is empty."""

    def scan() -> Table:
        return scan_genome(genome, Matcher([entry[:2] for entry in library], workdir), threads)

    library = join_dovetails(library)
    if given := _given_copies(genome, library, annotation):
        evidence = copies_of_hits(genome, scan(), library) if _needs_scan(library, given) else given
        elements = join_ltrs(library, evidence)
        return elements, _named_as_elements(given, elements)
    if not library:
        return [], []
    hits = scan()
    copies = copies_of_hits(genome, hits, library)
    elements = join_ltrs(library, copies)
    if elements != library:
        copies = copies_of_hits(genome, lift_hits(hits, library, elements), elements)
    return elements, copies


def _given_copies(genome: Path, library: list[Entry], annotation: Path | None) -> list[Copy]:
    if not annotation:
        return []
    with pysam.FastaFile(str(genome)) as fasta:
        contigs = dict(zip(fasta.references, fasta.lengths, strict=True))
    if not (copies := read_annotation(annotation, contigs, _names(library))):
        log.warning("%s lists no TE, so it is not used.", annotation)
    return copies


def _names(library: list[Entry]) -> list[str]:
    return [*(entry.name for entry in library), *homes_of_parts(library)]


def _needs_scan(library: list[Entry], given: list[Copy]) -> bool:
    """Whether the library has parts of LTR elements to pair, of which an annotation by other names says nothing."""
    names = set(_names(library))
    if sum(copy.family in names for copy in given) >= len(given) / 2:
        return False
    return sum(entry.label.upper().startswith("LTR") for entry in ltr_parts(library)) >= 2


def _named_as_elements(copies: list[Copy], library: list[Entry]) -> list[Copy]:
    homes = homes_of_parts(library)
    renamed = []
    for number, copy in enumerate(copies):
        if copy.family in homes:
            element, part = _choose_home(copy, copies[max(number - 1, 0) : number + 2], homes[copy.family])
            copy = copy._replace(family=element.name, strand=OTHER_STRAND[copy.strand] if part.reverse else copy.strand)
        renamed.append(copy)
    return renamed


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
