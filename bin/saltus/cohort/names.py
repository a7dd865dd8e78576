"""Each family's superfamily, from the library's labels and from the classifier."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from saltus.classify.taxonomy import SUPERFAMILY, UNKNOWN, Taxonomy, cut
from saltus.formats.library import Entry
from saltus.formats.text import read_lines
from saltus.variant import Call


def name_sites(
    sites: list[Call], library: list[Entry], built: bool, classification: Path | None, taxonomy: Taxonomy
) -> tuple[list[Call], list[Entry]]:
    """The sites with their superfamilies, and the library with its labels.

    Of a `built` library, a family that is no TE is dropped, as is one of a single insertion and no class.
    """
    rows = [line.split("\t") for line in read_lines(classification)[1:]] if classification else []
    answers = iter(rows)
    paths: dict[str, str] = {}
    labelled = []
    for entry in library:
        path = taxonomy.parse_label(entry.label) or ""
        if rows and is_unclassified(entry):
            _, answer, _, label, *_ = next(answers)
            if answer.startswith(path) and answer != UNKNOWN:
                path, entry = cut(answer, SUPERFAMILY), entry._replace(label=label)
        paths.setdefault(entry.name, path)
        labelled.append(entry)
    if built:
        sizes = Counter(site.allele.family for site in sites)
        kept = {name for name, path in paths.items() if path.startswith("Class") or (not path and sizes[name] > 1)}
        labelled = [entry for entry in labelled if entry.name in kept]
        dropped = paths.keys() - kept
        sites = [
            replace(site, allele=replace(site.allele, family="")) if site.allele.family in dropped else site
            for site in sites
        ]
    return [replace(site, superfamily=paths.get(site.allele.family) or site.superfamily) for site in sites], labelled


def is_unclassified(entry: Entry) -> bool:
    """Also EDTA's LTR/unknown."""
    return UNKNOWN.lower() in (entry.label or UNKNOWN).lower()
