"""Any table of the reference's TE copies: BED, GFF, GTF, RepeatMasker's output, or columns in another order."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import polars as pl

from saltus.errors import InputError
from saltus.formats import gff
from saltus.formats.cells import cell, read_batches, split_cells, whole_numbers
from saltus.formats.fasta import missing_contig
from saltus.formats.labels import NOT_A_TE, TE_CLASS, plain_label
from saltus.formats.layout import COMMENT, STRANDS, Layout, find_layout
from saltus.formats.parts import stem_of
from saltus.formats.roles import find_roles
from saltus.progress import log

SCHEMA = pl.Schema(
    {
        "contig": pl.String,
        "start": pl.Int64,  # from 0
        "end": pl.Int64,
        "family": pl.String,  # as the library spells it, if it has it; empty if the row names none
        "strand": pl.String,
        "label": pl.String,  # Class/Superfamily as the file spells it, or null
        "is_doubtful": pl.Boolean,  # nothing in the row says that it is a TE
    }
)
SAMPLE = 2000  # rows from which the columns are told
# With this share of the rows on unknown contigs, and of the reference without rows, the two name contigs differently.
# Either alone is ordinary: the reference may leave out scaffolds, and the annotation too.
MOST_UNMATCHED = 0.25
_TEXT = "text:"  # before the heading of a column that may be the family or the class
_SIMPLE_REPEAT = r"(?i)^\([a-z]+\)n$|^[acgt]+[-_]rich$|^poly(?:purine|pyrimidine)$"


def read_table(path: Path, contigs: dict[str, int], families: Sequence[str]) -> pl.DataFrame:
    """The rows that may be TEs, in order. `contigs` gives lengths, and `families` are the library's names."""
    layout, rows = _read_rows(path, contigs)
    if not layout:
        return pl.DataFrame(schema=SCHEMA)
    if rows.height:
        rows = _on_contigs(path, rows, contigs)
        rows = gff.without_pieces(rows, rows[f"{_TEXT}type"]) if layout.is_gff else rows
        rows = _named(rows, layout.is_gff, _spelling(families))
    if not rows.height:
        if families:  # the copies can be found from the library
            return pl.DataFrame(schema=SCHEMA)
        raise InputError(
            f"{path} has no TE among its rows, only features such as genes or simple repeats. "
            "Give an annotation of TEs, or a library."
        )
    place = ["contig", "start", "end", "family", "strand"]
    return rows.select(SCHEMA.names()).unique(place, keep="first", maintain_order=True).cast(SCHEMA).sort(place)


def _read_rows(path: Path, contigs: dict[str, int]) -> tuple[Layout | None, pl.DataFrame]:
    """Each row's line, place, `is_doubtful` and texts. There is no layout if the file has no row."""
    layout, heading, has_genes = None, [], False
    batches: list[pl.DataFrame] = []
    for lines in read_batches(path):
        if not (data := lines.filter(~pl.col("text").str.contains(COMMENT))).height:
            continue
        if not layout:
            sample = pl.concat([lines.head(SAMPLE), _spread(data.slice(SAMPLE))])
            if not (layout := find_layout(sample["text"], contigs)):
                raise _not_annotation(path, data["line"][0])
        rows = _placed(data, layout)
        if not batches:
            above = rows.filter(pl.col("is_placed").cum_sum() == 0, ~pl.col("contig").is_in(list(contigs)))
            heading = above["text"].to_list()
        # Files that were joined end to end repeat the heading.
        if (bad := rows.filter(~pl.col("is_placed"), ~pl.col("text").is_in(heading))).height:
            raise _not_annotation(path, bad["line"][0])
        rows = rows.filter("is_placed")
        if layout.is_gff:
            rows = gff.features(rows, layout.separator)
            has_genes |= rows["is_gene"].any()
            rows = rows.filter(~pl.col("is_other"), pl.col("is_te") | (not has_genes))
            rows, texts = rows.with_columns(is_doubtful=~pl.col("is_te")), gff.attribute_columns(rows)
        else:
            rows = rows.with_columns(is_doubtful=False)
            texts = {name: cell(column) for name, column in layout.texts.items()}
        # Categories hold each word once, and let go of the lines.
        words = (text.cast(pl.Categorical).alias(_TEXT + name) for name, text in texts.items())
        contig = pl.col("contig").cast(pl.Categorical)
        batches.append(rows.select("line", contig, "start", "end", "strand", "is_doubtful", *words))
    rows = pl.concat(batches, how="diagonal") if batches else pl.DataFrame()
    # In a genome's annotation, what is not said to be a TE is something else.
    return layout, rows.filter(~pl.col("is_doubtful")) if has_genes else rows


def _spread(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.gather_every(rows.height // SAMPLE + 1)


def _placed(lines: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    strand = pl.lit(".") if layout.strand is None else cell(layout.strand).replace_strict(STRANDS, default=".")
    rows = lines.with_columns(cells=split_cells(lines["text"], layout.separator)).with_columns(
        contig=cell(layout.contig).fill_null(""), start=cell(layout.start), end=cell(layout.end), strand=strand
    )
    rows = rows.with_columns(start=whole_numbers(rows["start"]) - layout.first_base, end=whole_numbers(rows["end"]))
    is_placed = pl.col("start").is_between(0, pl.col("end")) & (pl.col("contig") != "")
    return rows.with_columns(is_placed=is_placed.fill_null(False))


def _not_annotation(path: Path, line: int) -> InputError:
    return InputError(
        f"{path}, line {line} is not BED, GFF, GTF or RepeatMasker output. "
        "Each row needs a contig, a start and an end (whole numbers in order, no separators) in the same columns."
    )


def _on_contigs(path: Path, rows: pl.DataFrame, contigs: dict[str, int]) -> pl.DataFrame:
    lengths = pl.DataFrame({"contig": pl.Series(list(contigs), dtype=pl.Categorical), "length": list(contigs.values())})
    rows = rows.join(lengths, on="contig", how="left", maintain_order="left")
    lost, rows = rows.filter(pl.col("length").is_null())["contig"], rows.drop_nulls("length")
    if len(lost):
        name, total = min(lost.mode().cast(pl.String)), len(lost) + rows.height
        annotated = sum(contigs[contig] for contig in rows["contig"].unique())
        if min(len(lost) / total, 1 - annotated / sum(contigs.values())) > MOST_UNMATCHED:
            problem = (
                f"has {len(lost):,} of its {total:,} rows on other contigs than" if rows.height else "names none of"
            )
            raise InputError(
                f"{path} {problem} the reference's{'' if rows.height else ' contigs'}. It has {name}, "
                f"{missing_contig(name, contigs)} Use the annotation of this reference, or rename its contigs."
            )
        log.info("%s: %d of %d rows are on contigs that the reference lacks, such as %s", path, len(lost), total, name)
    if (beyond := rows.filter(pl.col("end") > pl.col("length"))).height:
        line, contig, start, end, length = beyond.select("line", "contig", "start", "end", "length").row(0)
        raise InputError(
            f"{path}, line {line}: {start}-{end} does not fit {contig}, which has {length} bases. "
            "Use the annotation of this reference."
        )
    return rows


def _spelling(families: Sequence[str]) -> Callable[[str], str | None]:
    """From a name in an annotation to the library's name, if it has one."""

    def loosely(name: str) -> str:
        return name.lower().replace("-", "_")

    # RepeatMasker calls a match to L1M5_orf2 L1M5. A name as it stands outranks such a stem.
    spelling = {stem_of(name): name for name in reversed(families)}
    spelling |= {loosely(name): name for name in families} | {name: name for name in families}

    @cache
    def in_library(name: str) -> str | None:
        forms = (form for spelling in (name, stem_of(name)) for form in (spelling, loosely(spelling)))
        return next((spelling[form] for form in forms if form in spelling), None) if spelling else None

    return in_library


def _named(rows: pl.DataFrame, is_gff: bool, in_library: Callable[[str], str | None]) -> pl.DataFrame:
    """With `family` and `label`, and without the rows that these show to be no TEs."""
    headings = [name.removeprefix(_TEXT) for name in rows.columns if name.startswith(_TEXT)]

    def column(table: pl.DataFrame, heading: str | None) -> pl.Series:
        if not heading:
            return pl.repeat(None, table.height, dtype=pl.String, eager=True)
        values = table[_TEXT + heading].cast(pl.String).replace(".", None).alias(heading)
        return gff.unescaped(values) if is_gff else values

    sample = _spread(rows)
    texts = pl.DataFrame([_without_suffix(column(sample, heading)) for heading in headings])
    roles = find_roles(texts, is_gff, in_library)
    name, label = column(rows, None), column(rows, roles.label)
    for heading in roles.families:
        name = name.fill_null(column(rows, heading)) if name.has_nulls() else name
    if (superfamily := column(rows, roles.superfamily)).count():
        label = label.zip_with(label.str.contains("/") | superfamily.is_null(), label + "/" + superfamily)
    label = label.fill_null(_each(name.str.extract("#(.+)"), plain_label))
    name = _without_suffix(name)
    known = _each(name, in_library)

    # What the name suggests counts only where neither the class nor the library says that this is a TE.
    is_te = label.str.contains(TE_CLASS).fill_null(False) | known.is_not_null()
    is_other = _names_no_te(name)
    for heading in () if is_gff else headings:  # such as the type, in a BED that was made from a GFF
        if heading not in (*roles.families, roles.label, roles.superfamily):
            is_other |= column(rows, heading).str.contains(_FEATURE_TYPE).fill_null(False)
    is_wanted = ~label.str.contains(NOT_A_TE).fill_null(False) & (is_te | ~is_other)
    family = known.fill_null(name).fill_null(label.str.replace_all(" ", "_")).fill_null("")
    label = label.fill_null(_class_of_type(column(rows, "type"))) if is_gff else label
    is_doubtful = rows["is_doubtful"] | (family == "")
    return rows.with_columns(family=family, label=label, is_doubtful=is_doubtful).filter(is_wanted)


_FEATURE_TYPE = r"(?i)^(?:\w*gene|\w+rna|cds|exon|intron|\w*utr|transcript|protein(?:_coding)?)$"


def _names_no_te(name: pl.Series) -> pl.Series:
    is_gene = name.str.contains(gff.GENE_TYPE) | name.str.contains(r"(?i)(?:^|[^a-z])exon(?:$|[^a-z])")
    is_other = name.str.contains(_SIMPLE_REPEAT) | name.str.contains(NOT_A_TE) | is_gene
    return (is_other & ~name.str.contains("SINE")).fill_null(False)


def _class_of_type(types: pl.Series) -> pl.Series:
    """Copia_LTR_retrotransposon is LTR/Copia, and LINE_element is LINE."""
    label = types.str.replace(r"(?i)_(?:(?:retro)?transposon|element)$", "").str.replace(
        r"^(.+)_(LTR|TIR|[LS]INE)$", "$2/$1"
    )
    label = label.str.replace(r"^LTR/non$", "Non-LTR")
    return pl.select(pl.when(label.str.contains(TE_CLASS)).then(label)).to_series()


def _without_suffix(names: pl.Series) -> pl.Series:
    """RepeatMasker's roo#LTR/Pao and FlyBase's roo{}277 are both roo."""
    return names.str.replace(r"^(.+?)[#{].*", "$1")


def _each(values: pl.Series, function: Callable[[str], str | None]) -> pl.Series:
    """`function` of each value, called once for each distinct one."""
    distinct = values.drop_nulls().unique()
    results = pl.Series([function(value) for value in distinct], dtype=pl.String)
    return values.replace_strict(distinct, results, default=None, return_dtype=pl.String)
