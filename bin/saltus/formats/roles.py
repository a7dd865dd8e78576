"""Which of an annotation's columns or attributes names the family, and which the class."""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from saltus.formats.labels import NOT_A_TE, TE_CLASS

# Headings and GFF keys, the likeliest first. They decide only where the library does not.
FAMILY_KEYS = ("family", "repname", "target", "rpt_family", "name", "alias", "gene_id", "symbol", "id")
SUPERFAMILY_KEYS = ("superfamily", "repfamily", "family_id", "family")
MOSTLY_DISTINCT = 0.8  # the fragments of a copy may share its identifier


class Roles(NamedTuple):
    families: list[str]  # the best first; the others serve the rows that lack it
    label: str | None  # the class, perhaps with the superfamily after a slash
    superfamily: str | None


def find_roles(texts: pl.DataFrame, is_gff: bool, in_library: Callable[[str], str | None]) -> Roles:
    """`texts` is a sample of the rows. `in_library` gives the library's spelling of a name, if it has it."""
    columns = [column for column in texts if column.count()]
    names = [column.name for column in columns]
    label = _label_column(columns)
    others = [name for name in names if name != label]
    keyed = [key for key in FAMILY_KEYS if key in others]
    if is_gff:
        candidates = keyed
    else:
        # A class is followed by the superfamily, so a family before the class is likelier than any column after it.
        before_label = names[: names.index(label)] if label else names
        candidates = [key for key in keyed if key != "id"] or before_label or others
        candidates += [name for name in before_label if name not in candidates]
    candidates = sorted(candidates, key=lambda name: _is_identifier(texts[name], texts.select(others)))
    rivals = [*candidates, *(name for name in others if name not in candidates)]
    known = {name: len(set(map(in_library, texts[name].drop_nulls().unique())) - {None}) for name in rivals}
    if any(known.values()) and _outranks(best := max(rivals, key=known.__getitem__), candidates, texts, known):
        candidates = [best, *(name for name in candidates if name != best)]
    families = candidates if is_gff else candidates[:1]
    return Roles(families, label, _superfamily_column(texts.select(names), label, families[:1]) if label else None)


def _outranks(best: str, candidates: list[str], texts: pl.DataFrame, known: dict[str, int]) -> bool:
    """A column of superfamilies also has names that the library knows, such as Copia, but only a few."""
    if not candidates or _is_identifier(texts[candidates[0]], texts.drop(candidates[0])):
        return True
    return known[best] > texts[best].drop_nulls().n_unique() / 2


def _label_column(columns: list[pl.Series]) -> str | None:
    """Of those that mostly hold classes, the one with the most different ones."""
    classes = {}
    for column in columns:
        values = column.drop_nulls()
        if set(values.unique()) in ({"RNA"}, {"RNA", "DNA"}):  # here RNA means class I, and not an RNA gene
            continue
        is_te, is_other = values.str.contains(TE_CLASS), values.str.contains(NOT_A_TE)
        is_unknown = values.str.contains(r"(?i)^(?:unknown|unspecified|unclassified)$")
        if (is_te | is_other | is_unknown).sum() > len(values) / 2 and (is_te | is_other).any():
            classes[column.name] = values.filter(is_te).n_unique(), is_te.sum()
    return max(classes, key=classes.__getitem__, default=None)


def _is_identifier(column: pl.Series, table: pl.DataFrame) -> bool:
    """Whether it names copies: AT1TE00010 and its like differ only in digits, and ISO1_7_roo holds another column."""
    values = column.drop_nulls()
    if values.n_unique() < MOSTLY_DISTINCT * len(values):
        return False
    patterns = values.str.replace_all(r"\d+", "0").n_unique()
    if patterns <= len(values) / 2 or values.str.contains(r"\d{5}").all():
        return True
    names = pl.lit(column)
    holds = ((names.str.contains(pl.lit(other), literal=True) & (names != other)).sum() for other in table)
    return bool(values.str.contains(r"\d").all()) and any(pl.select(held).item() == len(values) for held in holds)


def _superfamily_column(texts: pl.DataFrame, label: str, family: list[str]) -> str | None:
    """One that is so named, or else a neighbour of the class that has no more values than the family has."""
    names = texts.columns
    at = names.index(label)
    neighbours = [name for name in (*names[at + 1 : at + 2], *names[:at][-1:]) if name.isdigit()]
    most = texts[family[0]].n_unique() if family else 0
    for name in (*(key for key in SUPERFAMILY_KEYS if key in names), *neighbours):
        is_broader = texts[name].drop_nulls().is_in(["DNA", "RNA"]).all()
        if name not in (label, *family) and texts[name].n_unique() <= most and not is_broader:
            return name
    return None
