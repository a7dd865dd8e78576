"""InpactorDB's features: the frequencies of all k-mers up to six bases, scaled, and reduced by PCA."""

from collections.abc import Sequence

import numpy as np
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from saltus.classify.batch import Batch, chunks
from saltus.table import Array

SIZES = range(1, 7)
KMERS = sum(4**k for k in SIZES)


def kmer_frequencies(sequences: Sequence[bytes]) -> Array:
    def frequencies(batch: Batch) -> Array:
        counts = [batch.count_kmers(k, canonical=False) for k in SIZES]
        return np.hstack([part / np.maximum(part.sum(axis=1, keepdims=True), 1) for part in counts])

    return np.vstack([frequencies(Batch(sequences[rows])) for rows in chunks(sequences)])


def fit_reduction(frequencies: Array, components: int) -> Pipeline:
    reduction = PCA(min(components, len(frequencies) - 1), svd_solver="randomized", random_state=0)
    return make_pipeline(StandardScaler(), reduction).fit(frequencies)
