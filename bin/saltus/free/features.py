"""What a candidate of the free method has beyond the features that it shares with the library method."""

import numpy as np

from saltus.table import Array, Table

SITE_FEATURES = (
    *("least_base_share", "most_base_share", "distant_targets", "placed_pieces"),
    *("source_whole", "source_span", "source_distance"),
)


def positive_to_negative(supporting: Array, spanning: Array) -> Array:
    """Step 5: fragments for the insertion, per concordant pair across its site."""
    return supporting / np.maximum(spanning, 1)


def transposition_features(sites: Table, description: dict[str, Array]) -> tuple[dict[str, Array], dict[str, Array]]:
    """More description and more features. Places in the description stay on the axis."""
    ratio = positive_to_negative(description["supporting"], description["opposing"])
    tail_on_right = description["tail_strand"] > 0
    return {
        **{name: sites.columns[name] for name in ("source_start", "source_end", "source_strand", "source_whole")},
        "tail_edge": np.where(tail_on_right, sites.right_edge, sites.left_edge),
        "tail_forward": np.where(tail_on_right, sites.right_forward, sites.left_forward),
        "ratio": ratio,
    }, {name: sites.columns[name] for name in SITE_FEATURES} | {"ratio": ratio}
