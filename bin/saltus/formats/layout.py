"""Which columns of an annotation say where a row lies. It is judged from what they hold, so their order is free."""

import re
from collections.abc import Collection
from itertools import permutations
from typing import NamedTuple

import polars as pl

from saltus.formats.cells import SEPARATORS, cell, split_cells, whole_numbers

MOST_COLUMNS = 40
COMMENT = r'^"?(?:#|track |browser )'
STRANDS = {"+": "+", "-": "-", "C": "-", "\N{MINUS SIGN}": "-"}  # RepeatMasker writes C
GFF_SOURCE, GFF_TYPE, GFF_START, GFF_STRAND, GFF_ATTRIBUTES = 1, 2, 3, 6, 8
_PLACE_HEADINGS = (
    r"(geno|seq|chrom|query)_?(name|id)|chr(om(osome)?)?|contig|scaffold",
    r"((geno|chrom|query)_?)?(start|begin)",
    r"((geno|chrom|query)_?)?(end|stop)",
)


class Layout(NamedTuple):
    separator: str
    contig: int
    start: int
    end: int
    first_base: int  # 0 as in BED, or 1
    strand: int | None
    texts: dict[str, int]  # the other columns that hold words, by their headings or else by their numbers
    is_gff: bool = False


def find_layout(lines: pl.Series, contigs: Collection[str]) -> Layout | None:
    """`lines` are a sample that has the file's start, with any title and header."""
    layouts = (_layout(lines, separator, contigs) for separator in SEPARATORS)
    return next(filter(None, layouts), None)


def _layout(lines: pl.Series, separator: str, contigs: Collection[str]) -> Layout | None:
    is_comment = lines.str.contains(COMMENT)
    if (lines.filter(~is_comment).str.contains(separator, literal=True).sum() or 0) <= (~is_comment).sum() / 4:
        return None
    cells = split_cells(lines, separator).to_frame("cells")
    width = min(max(cells["cells"].list.len()), MOST_COLUMNS)
    table = cells.select(cell(column).alias(str(column)) for column in range(width))
    numbers = pl.DataFrame([whole_numbers(column) for column in table])
    is_row = ~is_comment & (numbers.select(pl.sum_horizontal(pl.all().is_not_null())).to_series() >= 2)
    if not is_row.any():
        return None
    first_row = is_row.arg_true()[0]
    headings = _headings(table.row(first_row - 1)) if first_row else []
    rows, numbers = table.filter(is_row).get_columns(), numbers.filter(is_row)
    spans = _spans(numbers)
    strands = [at for at, column in enumerate(rows) if _mostly(column.is_in([*STRANDS, ".", "?"]))]
    if (GFF_START, GFF_START + 1) in spans and GFF_STRAND in strands and _is_gff(rows):
        return Layout(separator, 0, GFF_START, GFF_START + 1, 1, GFF_STRAND, {}, is_gff=True)
    if not (place := _place_by_headings(headings, spans) or _place_by_content(rows, spans, contigs)):
        return None
    # RepeatMasker counts from 1, and follows the end with how much of the contig is left, in brackets.
    is_repeatmasker = place[2] + 1 < width and _mostly(rows[place[2] + 1].str.contains(r"^\(\d+\)$"))
    strand = max(strands, key=lambda at: rows[at].is_in(list(STRANDS)).sum(), default=None)
    texts = {
        (headings[at] if headings and headings.count(headings[at]) == 1 else "") or str(at): at
        for at, column in enumerate(rows)
        if at not in (*place, *strands) and _holds_words(column, is_bed_name=(*place, at) == (0, 1, 2, 3))
    }
    return Layout(separator, *place, int(is_repeatmasker), strand, texts)


def _mostly(is_so: pl.Series) -> bool:
    return is_so.sum() > len(is_so) / 2


def _holds_words(column: pl.Series, is_bed_name: bool) -> bool:
    """A family may be named by a number, as the fly's 412 and 297 are."""
    is_word = ~column.str.contains(r"^(?:[-+*(),.\d]|\d[eE])*$|^(?:NA|NaN)$")
    return bool(is_word.any()) or (is_bed_name and bool(column.str.contains(r"^\d+$").any()))


def _is_gff(rows: list[pl.Series]) -> bool:
    has_phase = len(rows) > GFF_STRAND + 1 and _mostly(rows[GFF_STRAND + 1].is_in([".", "0", "1", "2"]))
    return has_phase and not _mostly(whole_numbers(rows[GFF_TYPE]).is_not_null())


def _headings(cells: tuple[str | None, ...]) -> list[str]:
    """None, unless the line names a start: it may be a title."""
    headings = ["_".join((heading or "").lstrip("#").lower().split()) for heading in cells]
    return headings if any(re.fullmatch(_PLACE_HEADINGS[1], heading) for heading in headings) else []


def _spans(numbers: pl.DataFrame) -> list[tuple[int, int]]:
    """The pairs of columns that could be start and end. A bad row is reported later, so half the rows will do."""
    numeric = [at for at, column in enumerate(numbers) if column.count() >= len(column) / 2]
    pairs = permutations(numeric, 2)
    return [(start, end) for start, end in pairs if (numbers[:, start] <= numbers[:, end]).sum() >= len(numbers) / 2]


def _place_by_headings(headings: list[str], spans: list[tuple[int, int]]) -> tuple[int, int, int] | None:
    contig, start, end = (
        next((at for at, heading in enumerate(headings) if re.fullmatch(pattern, heading)), -1)
        for pattern in _PLACE_HEADINGS
    )
    return (contig, start, end) if contig >= 0 and (start, end) in spans else None


def _place_by_content(
    rows: list[pl.Series], spans: list[tuple[int, int]], contigs: Collection[str]
) -> tuple[int, int, int] | None:
    """The column that names the reference's contigs, and the nearest two neighbours that make a span.

    Where contigs are named by numbers, other columns seem to name them too, but those are not followed by a span.
    """
    bare_names = list({name.lower().removeprefix("chr") for name in contigs})
    known = [column.str.to_lowercase().str.strip_prefix("chr").is_in(bare_names).sum() for column in rows]
    is_text = [not _mostly(whole_numbers(column).is_not_null()) for column in rows]

    def merit(place: tuple[int, int, int]) -> tuple:
        contig, start, end = place
        is_usual = (start, end) == (contig + 1, contig + 2)
        is_named = bool(known[contig]) and (is_text[contig] or is_usual)
        nearness = -abs(start - contig) - abs(end - contig)
        return (
            is_named,
            is_named * known[contig],
            is_text[contig] or contig == 0,
            is_usual,
            end == start + 1,
            nearness,
            -contig,
        )

    places = [(contig, *span) for contig in range(len(rows)) for span in spans if contig not in span]
    return max(places, key=merit, default=None)
