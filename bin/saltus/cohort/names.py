"""Each family's superfamily, from the labels of the library and the annotation, and from the classifier."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

lazy import polars as pl

from saltus.classify.limits import DEFAULT_THRESHOLD
from saltus.classify.taxonomy import SUPERFAMILY, UNKNOWN, Taxonomy, cut
from saltus.formats.labels import is_unknown
from saltus.formats.library import Entry
from saltus.variant import Call, Structure

# What recurs in a cohort is very likely a TE, so the classifier's usual threshold holds. What is inserted once or twice
# is as often another duplicated stretch, to which the classifier gives some class with a probability of up to 0.85.
RECURRING = 3
SURE_IF_RARE = 0.9


def name_sites(
    sites: list[Call], library: list[Entry], built: bool, classification: Path | None, taxonomy: Taxonomy
) -> tuple[list[Call], list[Entry]]:
    """The sites with their superfamilies, and the library with its labels.

    Of a `built` library, a family that is no TE is dropped, as is one of a single insertion and no class.
    """
    answers = _read_answers(classification) if classification else None
    paths: dict[str, str] = {}
    sizes = Counter(site.allele.family for site in sites)
    labelled = []
    for entry in library:
        path = taxonomy.parse_label(entry.label) or ""
        if answers and is_unclassified(entry):
            answer, probability, label = next(answers)
            in_doubt = built and _is_doubtful(answer, probability, sizes[entry.name])
            if answer.startswith(path) and answer != UNKNOWN and not in_doubt:
                path, entry = cut(answer, SUPERFAMILY), entry._replace(label=label)
        paths.setdefault(entry.name, path)
        labelled.append(entry)
    if built:
        kept = {name for name, path in paths.items() if path.startswith("Class") or (not path and sizes[name] > 1)}
        labelled = [entry for entry in labelled if entry.name in kept]
        dropped = paths.keys() - kept
        sites = [_without_family(site) if site.allele.family in dropped else site for site in sites]
    annotated = {label: _te_path(label, taxonomy) for label in {site.superfamily for site in sites}}
    named = [replace(site, superfamily=paths.get(site.allele.family) or annotated[site.superfamily]) for site in sites]
    return named, labelled


def _read_answers(classification: Path) -> Iterator[tuple[str, float, str]]:
    """The path, its probability and its label for RepeatMasker, in the order of the entries."""
    table = pl.read_csv(classification.read_bytes(), separator="\t", quote_char=None, infer_schema=False)
    return table.select("path", pl.col("probability").cast(float), pl.nth(3)).iter_rows()


def with_annotated_classes(sites: list[Call], classes: dict[str, str]) -> list[Call]:
    """Each site with the annotation's label for its family, for `name_sites` to read where the library has none."""
    return [replace(site, superfamily=classes.get(site.allele.family, site.superfamily)) for site in sites]


def _te_path(label: str, taxonomy: Taxonomy) -> str:
    """A path, as given sites have it, stays as it is."""
    return label if cut(label, 1) in ("ClassI", "ClassII") else taxonomy.parse_label(label) or ""


def _is_doubtful(path: str, probability: float, insertions: int) -> bool:
    """Of a TE class for a built family. With a lineage, `probability` is the lineage's, and protein domains back it."""
    if not path.startswith("Class") or cut(path, SUPERFAMILY) != path:
        return False
    return probability < (DEFAULT_THRESHOLD if insertions >= RECURRING else SURE_IF_RARE)


def _without_family(site: Call) -> Call:
    """And without what was said of it as a copy of that family's consensus."""
    structure = tuple(structure for structure in site.allele.structure if structure != Structure.truncated)
    allele = replace(site.allele, family="", te_start=0, te_end=0, parts=(), structure=structure)
    return replace(site, allele=allele)


def is_unclassified(entry: Entry) -> bool:
    return is_unknown(entry.label)
