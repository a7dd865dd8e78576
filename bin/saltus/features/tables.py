"""Feature tables: for each candidate its place, what later steps need to know of it, and what the forest sees."""

from dataclasses import dataclass

import numpy as np

from saltus.table import Array, OnAxis, OnContig, Table
from saltus.variant import Kind

PREFIX = "x_"  # marks the columns that forests learn from
type Measures = dict[str, Array]  # features by name, without the prefix: one number for each candidate


class FeatureColumns(Table):
    """The one table whose columns are not declared, since a model's card lists the ones that it needs.

    Each is defined where it is computed. It is float32, and never NaN: a mean of nothing is -1.
    """

    def __init__(self, columns: dict[str, Array]) -> None:
        self.columns.update(columns)

    @staticmethod
    def of(measures: Measures) -> FeatureColumns:
        return FeatureColumns({PREFIX + name: values.astype(np.float32) for name, values in measures.items()})

    def with_more(self, measures: Measures) -> FeatureColumns:
        return FeatureColumns(self.columns | FeatureColumns.of(measures).columns)


@dataclass(frozen=True)
class AxisPlaces(Table):
    start: OnAxis  # of an insertion's target site, or of the stretch that is missing
    end: OnAxis
    family: Array  # a place in the list of families


@dataclass(frozen=True)
class ContigPlaces(Table):
    contig: Array  # its name
    start: OnContig
    end: OnContig
    family: Array  # its name; empty for the free method
    base: Array  # of the reference, before `start`
    tsd_sequence: Array


@dataclass(frozen=True)
class Details(Table):
    strand: Array  # 1, -1, or 0 if unknown
    tsd: Array  # bases duplicated; 0 unless both junctions are exact
    uncertainty: Array  # bases, of the junctions that are not exact
    strength: Array  # the weight of its links
    supporting: Array  # fragments


@dataclass(frozen=True)
class AbsenceDetails(Details):
    homology: Array  # bases that it can slide to the right
    leaves_ltr: Array
    replaced: Array  # other sequence stands in its place


@dataclass(frozen=True)
class InsertionDetails(Details):
    opposing: Array  # fragments that span the site
    left_exact: Array  # clipped reads show that junction
    right_exact: Array
    left_support: Array  # at that junction: the fragments that match the family, or the good clips if they are more
    right_support: Array
    tail_strand: Array  # of a poly-A tail, or 0
    strand_agreement: Array  # 1 if all hits have one strand, and 0 if they are evenly split
    anchor_mapq: Array  # mean, on its better side


@dataclass(frozen=True)
class TranspositionDetails(InsertionDetails):
    source_start: OnAxis  # or -1
    source_end: OnAxis
    source_strand: Array
    source_whole: Array  # both of its ends are known
    source_span: Array  # bases from where one side's pieces begin to where the other's end
    tail_edge: OnAxis  # where the tailed end maps, or -1
    tail_forward: Array  # the source runs along the axis there
    ratio: Array  # supporting fragments for each that spans the site


DETAILS: dict[Kind, type[Details]] = {
    Kind.insertions: InsertionDetails,
    Kind.absences: AbsenceDetails,
    Kind.transpositions: TranspositionDetails,
}


@dataclass(frozen=True)
class FeatureTable[Places: Table](Table):
    """The candidates of one kind, in the order of the genome."""

    places: Places
    details: Details  # of the type that DETAILS has for the kind
    features: FeatureColumns


@dataclass(frozen=True)
class Features:
    """Of one sample."""

    sample: str
    contigs: dict[str, int]
    tables: dict[Kind, FeatureTable[ContigPlaces]]


def prefixed(prefix: str, measures: Measures) -> Measures:
    return {f"{prefix}_{name}": values for name, values in measures.items()}


def by_strength(left: Measures, right: Measures, left_is_stronger: Array) -> Measures:
    """Name a site's two sides by their support, so that the forest need not learn each pattern twice."""
    strong = {name: np.where(left_is_stronger, left[name], right[name]) for name in left}
    weak = {name: np.where(left_is_stronger, right[name], left[name]) for name in left}
    return prefixed("strong", strong) | prefixed("weak", weak)
