"""Genotypes from counts, with each site's error rates and genotype frequencies learned from the whole cohort."""

import numpy as np

from saltus.calling.alleles import allele_fraction
from saltus.formats.genotypes import MISSING
from saltus.formats.ploidy import POOL
from saltus.table import Array, Table

ROUNDS = 5
STRAY_SHARES = (
    0.006,
    0.015,
)  # of supporting fragments where the allele is absent, and of opposing ones where it is fixed
PRIOR_FRAGMENTS = np.array([60, 60, 40], np.float32)  # the weight of what is expected of each genotype
# Not Hardy-Weinberg's frequencies, which inbred lines and structured populations are far from.
PRIOR_SAMPLES = np.array([0.7, 0.6, 0.3], np.float32)


def genotype_sites(left: Array, right: Array, opposing: Array, ploidy: Array) -> Table:
    """A cell for each site and sample, from arrays of that shape: support at each junction, and opposition."""
    supporting, opposing = left.astype(np.int32) + right, opposing.astype(np.int32)
    supporting, opposing = supporting * (ploidy != 0), opposing * (ploidy != 0)
    # Reads show a junction in a repeat, or one that the library lacks, less readily than the other.
    fewer, more = np.sort([left.sum(axis=1), right.sum(axis=1)], axis=0).astype(np.float32)[..., None]
    advantage = np.where(
        (more - fewer > 2.5 * np.sqrt(more + fewer)) | (fewer == 0), 1 + fewer / np.maximum(more, 1), 2
    )
    called = (ploidy > 0) & (supporting + opposing > 0)
    counts = supporting.astype(np.float32), opposing.astype(np.float32)
    strays = np.ones_like(advantage) * np.array(STRAY_SHARES)[:, None, None]
    expected = np.stack([strays[0], advantage / (advantage + 1), 1 - strays[1]], dtype=np.float32)
    shares, frequencies = expected, PRIOR_SAMPLES[:, None, None]
    for _ in range(ROUNDS):
        likelihoods = counts[0] * np.log(shares) + counts[1] * np.log(1 - shares)
        likelihoods[1][ploidy == 1] = -1e4
        likelihoods -= likelihoods.max(axis=0)
        posterior = np.exp(np.maximum(likelihoods, -60)) * frequencies
        posterior *= called / posterior.sum(axis=0)
        seen_for, seen_against = (np.einsum("gsn,sn->gs", posterior, count)[..., None] for count in counts)
        weight = PRIOR_FRAGMENTS[:, None, None]
        shares = (seen_for + weight * expected) / (seen_for + seen_against + weight)
        frequencies = posterior.sum(axis=2, keepdims=True) + PRIOR_SAMPLES[:, None, None]
    genotype = posterior.argmax(axis=0)
    wrong = np.maximum(1 - posterior.max(axis=0), 1e-7)
    cells = {
        "ploidy": ploidy,
        "genotype": np.where(called, genotype, MISSING).astype(np.int8),
        "genotype_quality": np.rint(-10 * np.log10(wrong)).astype(np.int8),
        "supporting": supporting,
        "opposing": opposing,
    } | allele_fraction(supporting, opposing, advantage.astype(np.float32))
    phred = np.rint(np.minimum(-10 / np.log(10) * likelihoods, 999)).astype(np.int16).reshape(3, -1).T
    return Table(likelihoods=phred, **{name: column.ravel() for name, column in cells.items()})


def carries(cells: Table) -> Array:
    return (cells.genotype > 0) | ((cells.ploidy == POOL) & (cells.supporting >= 2))


def allele_counts(cells: Table, samples: int) -> dict[str, Array]:
    """For each site. Pools have no alleles to count, so they give the frequency only where nothing else does."""

    def total(values: Array) -> Array:
        return values.reshape(-1, samples).sum(axis=1)

    copies = np.where(cells.genotype == MISSING, 0, cells.ploidy)
    count, alleles = total(copies * cells.genotype // 2), total(copies)
    pooled = (cells.ploidy == POOL) & (cells.supporting + cells.opposing > 0)
    by_pools = total(cells.fraction * pooled) / np.maximum(total(pooled), 1)
    frequency = np.where(alleles > 0, count / np.maximum(alleles, 1), by_pools)
    return {"allele_count": count, "alleles": alleles, "frequency": frequency, "carriers": total(carries(cells))}
