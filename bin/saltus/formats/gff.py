"""Which features of a GFF or GTF are TEs, by their Sequence Ontology types and their classes."""

import re
from urllib.parse import unquote

import polars as pl

from saltus.formats.cells import cell
from saltus.formats.labels import NOT_A_TE, TE_CLASS
from saltus.formats.layout import GFF_ATTRIBUTES, GFF_SOURCE, GFF_TYPE

# Genes and their parts, in any table. An exon is not among them, since a GTF of TEs calls each copy one.
GENE_TYPE = (
    r"(?i)(?:^|[^a-z])(?:(?:pseudo)?gene|[a-z]*rna|cds|utr|intron|transcript|(?:start|stop)_codon|protein)(?:$|[^a-z])"
)
_TE_TYPE = (
    r"(?i)transpos|retro|helitron|polinton|maverick|mobile_|insertion_sequence|dispersed_repeat|"
    r"(?:^|_)(?:LINE|SINE|MITE|TIR|LTR|TRIM|LARD|TE)(?:$|_)|^(?:repeat(?:_region|_fragment)?|long_terminal_repeat)$"
)
# These lie within an element that has a row of its own. The first two may also be all that is left of one.
_PIECES = ("long_terminal_repeat", "transposon_fragment")
_NEVER_ELEMENTS = (
    r"(?i)target_site|inverted_repeat|primer_binding|_tract|match_part|insertion_site|^(?:region|chromosome)$"
)
_LOCAL_REPEATS = "^(?:direct|inverted|flanking|CRISPR)$"  # values of INSDC's rpt_type
_CLASS_KEYS = "classification|class|class_id|repclass|repeat_class|rpt_type"
_KEY = r'(?:^|[;"])\s*(\w+)[= ]'
KEY_SAMPLE = 2000  # rows of a batch, spread over it, in which attributes are sought


def features(rows: pl.DataFrame, separator: str) -> pl.DataFrame:
    """`rows` has `cells`. Adds the `type`, the `attributes`, and what they say: `is_gene`, `is_te`, `is_other`."""
    kind = pl.col("type")
    label = _attribute(_CLASS_KEYS).fill_null("")
    is_sine = kind.str.contains("SINE")  # which is named after the RNA gene that it came from
    is_gene = kind.str.contains(GENE_TYPE) & ~is_sine
    # EDTA wraps an intact LTR element in a region that includes its target sites.
    is_wrapper = (kind == "repeat_region") & (_attribute("method").fill_null("") == "structural")
    is_other = kind.str.contains(_NEVER_ELEMENTS) | (kind.str.contains(NOT_A_TE) & ~is_sine)
    is_other |= label.str.contains(NOT_A_TE) | label.str.contains(_LOCAL_REPEATS)
    by_repeatmasker = cell(GFF_SOURCE).fill_null("").str.contains(r"(?i)repeat_?masker|rmsk")
    is_te = kind.str.contains(_TE_TYPE) | kind.str.contains(TE_CLASS) | label.str.contains(TE_CLASS) | by_repeatmasker
    return rows.with_columns(
        type=cell(GFF_TYPE).fill_null(""), attributes=pl.col("cells").list.slice(GFF_ATTRIBUTES).list.join(separator)
    ).with_columns(is_gene=is_gene, is_other=is_gene | is_wrapper | is_other, is_te=is_te)


def attribute_columns(rows: pl.DataFrame) -> dict[str, pl.Expr]:
    """By their keys in lower case."""
    sample = rows["attributes"].gather_every(len(rows) // KEY_SAMPLE + 1)
    keys = dict.fromkeys(key.lower() for text in sample for key in re.findall(_KEY, text))
    columns = {key: _attribute(key) for key in keys}
    if "target" in columns:  # the consensus, and the stretch of it
        columns["target"] = columns["target"].str.extract(r"^(?:Motif:)?(\S+)")
    return columns | {"type": pl.col("type")}


def _attribute(keys: str) -> pl.Expr:
    value = pl.col("attributes").str.extract(rf'(?i)(?:^|[;"])\s*(?:{keys})[= ]\s*"*([^;"]+)')
    return value.str.strip_chars()


def unescaped(values: pl.Series) -> pl.Series:
    escaped = values.filter(values.str.contains("%", literal=True)).unique()
    return values.replace({value: unquote(value) for value in escaped}) if len(escaped) else values


def without_pieces(rows: pl.DataFrame, types: pl.Series) -> pl.DataFrame:
    """An LTR or a fragment within an element is not a second copy. `rows` has contig, start and end."""
    is_piece = types.cast(pl.String).str.to_lowercase().is_in(_PIECES)
    if not is_piece.any():
        return rows
    reach = pl.when("is_piece").then(0).otherwise("end").cum_max().over("contig")
    ordered = rows.with_columns(is_piece=is_piece).sort("start", "is_piece")
    return ordered.filter(~pl.col("is_piece") | (pl.col("end") > reach)).drop("is_piece").sort("line")
