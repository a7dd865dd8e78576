"""What a candidate of the free method has beyond the features that it shares with the library method."""

import numpy as np

from saltus.features.tables import InsertionDetails, Measures, TranspositionDetails
from saltus.free.discover import TranspositionSites
from saltus.table import Array


def positive_to_negative(supporting: Array, spanning: Array) -> Array:
    """TranSurVeyor's step 5: fragments for the insertion, per concordant pair across its site."""
    return supporting / np.maximum(spanning, 1)


def transposition_features(
    sites: TranspositionSites, shared: InsertionDetails
) -> tuple[TranspositionDetails, Measures]:
    source, tail_on_right = sites.source, shared.tail_strand > 0
    ratio = positive_to_negative(shared.supporting, shared.opposing)
    details = TranspositionDetails(
        **shared.columns,
        source_start=source.start,
        source_end=source.end,
        source_strand=source.strand,
        source_whole=source.whole,
        source_span=source.span,
        tail_edge=np.where(tail_on_right, source.right_edge, source.left_edge),
        tail_forward=np.where(tail_on_right, source.right_forward, source.left_forward),
        ratio=ratio.astype(np.float32),
    )
    return details, {
        "least_base_share": source.least_base_share,
        "most_base_share": source.most_base_share,
        "distant_targets": sites.distant_targets,
        "placed_pieces": sites.placed_pieces,
        "source_whole": source.whole,
        "source_span": source.span,
        "source_distance": sites.source_distance,
        "ratio": ratio,
    }
