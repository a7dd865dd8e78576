"""The picture of a curated library."""

from collections import Counter
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from saltus.ltr.lineages import LINEAGES

MOST_SPECIES = 9


def plot_counts(path: Path, counts: Counter[tuple[str, str]]) -> None:
    """`counts` is by lineage and species."""
    totals = Counter(species for _, species in counts.elements())
    named = [species for species, _ in totals.most_common(MOST_SPECIES)]
    bars = np.zeros((len(named) + 1, len(LINEAGES)))
    for (lineage, species), count in counts.items():
        bars[named.index(species) if species in named else -1, LINEAGES.index(lineage)] += count
    figure = Figure((8, 4.5), layout="constrained")
    axes = figure.subplots()
    names = [lineage.removeprefix("ClassI/LTR/") for lineage in LINEAGES]
    drawn = [axes.barh(names, row, left=before - row) for row, before in zip(bars, bars.cumsum(axis=0), strict=True)]
    axes.set(xlabel="elements kept", xlim=(0, max(1.05 * bars.sum(axis=0).max(), 1)))
    axes.invert_yaxis()
    if labels := named + ["other species"] * (len(totals) > len(named)):
        for text in figure.legend(
            [bars[0] for bars in drawn], labels, loc="outside right upper", frameon=False
        ).get_texts():
            text.set_parse_math(False)
    figure.savefig(path, dpi=110)
