"""The VCF's sample columns, many cells at a time."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from saltus.formats.ploidy import POOL
from saltus.table import Array, Table

MISSING = -1
# By ploidy, then by genotype; -1 indexes the last of each.
_GENOTYPES = [[".", ".", ".", "."], ["0", ".", "1", "."], ["0/0", "0/1", "1/1", "./."], [".", ".", ".", "."]]


def genotype_texts(cells: Table) -> pa.Array:
    return pa.array([text for row in _GENOTYPES for text in row]).take(cells.ploidy % 4 * 4 + cells.genotype % 4)


def format_cells(cells: Table, samples: int) -> list[str]:
    """A line for each site, from a row for each site and sample.

    `genotype` is on the diploid scale, so a haploid carrier has 2. Pools get an interval in place of a genotype.
    """
    shares = pa.array([f"{step / 1000:g}" for step in range(1001)])
    numbers = pa.array(np.arange(max(1000, (cells.supporting + cells.opposing).max(initial=0) + 1))).cast(pa.string())

    def join(*parts: pa.Array, between: str = ",", where: Array | None = None) -> pa.Array:
        joined = pc.binary_join_element_wise(*parts, between, null_handling="skip") if len(parts) > 1 else parts[0]
        return joined if where is None or where.all() else pc.if_else(where, joined, ".")

    def share(values: Array) -> pa.Array:
        return shares.take(np.rint(1000 * values).astype(np.int32))

    called, seen = cells.genotype != MISSING, cells.supporting + cells.opposing > 0
    absent, mixed, full = cells.likelihoods.clip(0, 999).T
    fields = [
        genotype_texts(cells),
        join(numbers.take(cells.genotype_quality), where=called),
        join(
            numbers.take(absent),
            numbers.take(pa.array(mixed, mask=cells.ploidy == 1)),
            numbers.take(full),
            where=called,
        ),
        join(numbers.take(cells.opposing), numbers.take(cells.supporting)),
        join(share(cells.fraction), where=seen),
    ]
    if (cells.ploidy == POOL).any():
        fields.append(join(share(cells.low), share(cells.high), where=seen & (cells.ploidy == POOL)))
    return pc.binary_join(
        pa.ListArray.from_arrays(np.arange(0, len(cells) + 1, samples), join(*fields, between=":")), "\t"
    ).to_pylist()
