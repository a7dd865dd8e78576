"""Tables of declared numpy columns, and the few joins and summaries that the caller's inner loops need.

Tables that users give or get go through polars. These stay in numpy because forked workers cannot use polars, and
because it is slower on so many small tables; `benchmarks/libraries.py` measures by how much.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

if TYPE_CHECKING:

    class Array:
        """Numpy is untyped for mypy, which thus still tells an array from a number, a list or a table."""

        def _operate(self, *others: Any) -> Any: ...

        def __iter__(self) -> Iterator[Any]: ...

        def __getattr__(self, name: str) -> Any: ...

        __getitem__ = __setitem__ = __len__ = __neg__ = __invert__ = __matmul__ = _operate
        __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = _operate
        __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rand__ = __ror__ = _operate
        __and__ = __or__ = __xor__ = __lshift__ = __rshift__ = __rlshift__ = _operate
        __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _operate

else:
    Array = np.ndarray


# Columns of zero-based positions say which of the two kinds they hold.
type OnAxis = Array  # on the one number line that holds all contigs; see `evidence.axis`
type OnContig = Array
type Rows = Array | slice  # a mask, or ALL
ALL = slice(None)


@dataclass(frozen=True)
class Table:
    """The base of every table. A subclass declares its columns as fields: arrays of one length, or other tables.

    Indexing selects rows, and `dataclasses.replace` changes columns. A subclass of another table has the same rows
    with more columns, and is built as `Wider(**narrower.columns, more=...)`.
    """

    @property
    def columns(self) -> dict[str, Any]:
        return self.__dict__

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __getitem__(self, rows: Any) -> Self:
        if isinstance(rows, np.ndarray) and rows.dtype == bool:
            rows = np.flatnonzero(rows)  # once, and not for each column
        selected = object.__new__(type(self))
        selected.columns.update({name: column[rows] for name, column in self.columns.items()})
        return selected

    def sorted_by(self, *keys: Array) -> Self:
        """By the first key, and then by the others. Rows that tie keep their order."""
        return self[np.lexsort(keys[::-1])]

    @classmethod
    def concat(cls, tables: Iterable[Self]) -> Self:
        parts = list(tables)
        joined = object.__new__(type(parts[0]))
        for name, first in parts[0].columns.items():
            pieces = [part.columns[name] for part in parts]
            joined.columns[name] = first.concat(pieces) if isinstance(first, Table) else np.concatenate(pieces)
        return joined


def within(values: Array, start: int, stop: int) -> slice:
    """The rows of sorted `values` that are in [start, stop)."""
    return slice(*np.searchsorted(values, [start, stop]))


def expand(first: Array, stop: Array) -> tuple[Array, Array]:
    """Every (i, j) with first[i] <= j < stop[i], as two arrays."""
    counts = np.maximum(stop - first, 0).astype(np.int64)
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (first - (np.cumsum(counts) - counts))[owner]


def between(values: Array, low: Array, high: Array) -> tuple[Array, Array]:
    """Every (i, j) with low[i] <= values[j] <= high[i]. `values` is sorted."""
    return expand(np.searchsorted(values, low), np.searchsorted(values, high, "right"))


def run_starts(*keys: Array) -> Array:
    """True at each row whose keys differ from the row before."""
    starts = np.ones(len(keys[0]), bool)
    starts[1:] = np.any([key[1:] != key[:-1] for key in keys], axis=0)
    return starts


def ratio(part: Array | float, whole: Array | float) -> Array:
    """part / whole, and 0 where the whole is 0."""
    return np.where(whole != 0, part / np.where(whole != 0, whole, 1), 0.0)


class Groups:
    """Summaries of values by group. `of` gives each row's group.

    Only the rows `where` count, and a group with none gets `empty`.
    """

    def __init__(self, of: Array, size: int) -> None:
        self.of, self.size = of, size

    def sum(self, values: Array) -> Array:
        return np.bincount(self.of, values, self.size).astype(np.float64, copy=False)

    def mean(self, values: Array, where: Array, empty: float = -1) -> Array:
        count = self.sum(where)
        return np.where(count > 0, ratio(self.sum(values * where), count), empty)

    def count(self) -> Array:
        return np.bincount(self.of, minlength=self.size).astype(np.float64)

    def max(self, values: Array, where: Rows = ALL, empty: float = -1) -> Array:
        result = np.full(self.size, -np.inf)
        np.maximum.at(result, self.of[where], values[where].astype(np.float64))
        return np.where(result > -np.inf, result, empty)

    def min(self, values: Array, where: Rows = ALL, empty: float = -1) -> Array:
        return -self.max(-values.astype(np.float64), where, -empty)

    def distinct(self, values: Array, where: Rows = ALL) -> Array:
        group, values = self.of[where], values[where]
        order = np.lexsort((values, group))
        return np.bincount(group[order], run_starts(group[order], values[order]), self.size)

    def best(self, scores: Array) -> Array:
        """Each group's first row with the highest score, or -1."""
        order = np.lexsort((-scores, self.of))
        firsts = order[run_starts(self.of[order])]
        result = np.full(self.size, -1)
        result[self.of[firsts]] = firsts
        return result

    def quantile(self, values: Array, where: Rows, fraction: float, empty: int = -1) -> Array:
        """The nearest-rank quantile of integers from 0 to 2**40."""
        group = self.of[where]
        ranked = np.sort(group << 40 | values[where]) & (2**40 - 1)
        counts = np.bincount(group, minlength=self.size)
        rank = np.cumsum(counts) - counts + np.rint(fraction * (counts - 1)).astype(np.int64)
        return pick(ranked, np.where(counts > 0, rank, -1), empty)

    def vote(self, choices: Array, weights: Array | None = None) -> tuple[Array, Array]:
        """Each group's choice (an integer from 0 to 2**40) with the most weight or rows, or -1; and its total."""
        keys, which = np.unique(self.of << 40 | choices, return_inverse=True)
        totals = np.bincount(which, weights, len(keys)).astype(np.float64, copy=False)
        winner = Groups(keys >> 40, self.size).best(totals)
        return pick(keys & (2**40 - 1), winner, -1), pick(totals, winner, 0)


class Runs(Groups):
    """Groups whose rows are in order, which sum several times as fast."""

    def __init__(self, of: Array, size: int) -> None:
        super().__init__(of, size)
        self._firsts = np.flatnonzero(run_starts(of))

    def sum(self, values: Array) -> Array:
        sums = np.zeros(self.size)
        exact = np.float64 if values.dtype.kind == "f" else np.int64
        sums[self.of[self._firsts]] = np.add.reduceat(values, self._firsts, dtype=exact)
        return sums


def pick(values: Array, rows: Array, missing: float) -> Array:
    """values[rows], with `missing` where the row is -1."""
    result = np.full(len(rows), missing, np.result_type(values, np.min_scalar_type(missing)))
    result[rows >= 0] = values[rows[rows >= 0]]
    return result
