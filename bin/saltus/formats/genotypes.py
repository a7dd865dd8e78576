"""The VCF's sample columns, many cells at a time."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from saltus.formats.ploidy import POOL
from saltus.table import Array

MISSING = -1
# By ploidy, then by genotype; -1 indexes the last of each.
_GENOTYPES = [[".", ".", ".", "."], ["0", ".", "1", "."], ["0/0", "0/1", "1/1", "./."], [".", ".", ".", "."]]


@dataclass(frozen=True)
class Cells:
    """By site and sample."""

    ploidy: Array
    genotype: Array  # copies on the diploid scale, so a haploid carrier has 2; or MISSING
    genotype_quality: Array
    phred_likelihoods: Array  # by genotype first
    supporting: Array  # fragments
    opposing: Array
    fraction: Array  # of the sample's DNA that has the allele
    low: Array  # its 95% interval
    high: Array


def genotype_texts(cells: Cells) -> pa.Array:
    codes = cells.ploidy % 4 * 4 + cells.genotype % 4
    return pa.array([text for row in _GENOTYPES for text in row]).take(codes.ravel())


def format_cells(cells: Cells) -> list[str]:
    """A line for each site. Pools get an interval in place of a genotype."""
    shares = pa.array([f"{step / 1000:g}" for step in range(1001)])
    numbers = pa.array(np.arange(max(1000, (cells.supporting + cells.opposing).max(initial=0) + 1))).cast(pa.string())

    def join(*parts: pa.Array, between: str = ",", where: Array | None = None) -> pa.Array:
        joined = pc.binary_join_element_wise(*parts, between, null_handling="skip") if len(parts) > 1 else parts[0]
        return joined if where is None or where.all() else pc.if_else(where.ravel(), joined, ".")

    def share(values: Array) -> pa.Array:
        return shares.take(np.rint(1000 * values.ravel()).astype(np.int32))

    def number(values: Array, hidden: Array | None = None) -> pa.Array:
        return numbers.take(pa.array(values.ravel(), mask=None if hidden is None else hidden.ravel()))

    seen = cells.supporting + cells.opposing > 0
    absent, heterozygous, homozygous = cells.phred_likelihoods
    fields = [
        genotype_texts(cells),
        join(number(cells.genotype_quality), where=cells.genotype != MISSING),
        join(
            number(absent), number(heterozygous, cells.ploidy == 1), number(homozygous), where=seen & (cells.ploidy > 0)
        ),
        join(number(cells.opposing), number(cells.supporting)),
        join(share(cells.fraction), where=seen),
    ]
    if (cells.ploidy == POOL).any():
        fields.append(join(share(cells.low), share(cells.high), where=seen & (cells.ploidy == POOL)))
    bounds = np.arange(0, cells.ploidy.size + 1, cells.ploidy.shape[1])
    return pc.binary_join(pa.ListArray.from_arrays(bounds, join(*fields, between=":")), "\t").to_pylist()
