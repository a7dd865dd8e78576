"""Genotypes from counts, with each site's error rates and genotype frequencies learned from the whole cohort."""

import numpy as np

from saltus.calling.alleles import ABSENCE_ADVANTAGE, allele_fraction
from saltus.formats.genotypes import MISSING
from saltus.formats.ploidy import POOL
from saltus.table import Array, Table

# Supporting fragments by side and kind, then opposing ones.
COUNTS = ("left_clips", "left_pairs", "right_clips", "right_pairs", "opposing")
OPINIONS = ("forest_absent", "forest_heterozygous", "forest_homozygous")  # of the sample's own call, Phred-scaled
ROUNDS = 12
DEPTH_SHAPE = 8  # of the gamma distribution of a sample's depth at a site, about its mean
STRAY_RATES = np.array([0.001, 0.003, 0.001, 0.003, 0.01], np.float32)  # as shares of the fragments across a point
PRIOR_FRAGMENTS = 12  # the weight of what is expected of a site, against what its samples show
# Not Hardy-Weinberg's frequencies, which inbred lines and structured populations are far from.
PRIOR_SAMPLES = np.array([0.7, 0.6, 0.3], np.float32)
DOSES = np.array([[0, 0.5, 1]] * 4 + [[1, 0.5, 0]], np.float32)  # by count and genotype


def _fit(counts: Array, exposure: Array, ploidy: Array, expected: Array, opinions: Array) -> tuple[Array, Array]:
    """Log likelihoods and posteriors by site, sample and genotype, by expectation maximization.

    Each count of a site has a stray rate, and a rate that goes with the dose of its allele. So a junction that reads
    cannot show, or one that a repeat mimics in every sample, comes to count for little.
    """
    total, usable = counts.sum(axis=2, keepdims=True), ((ploidy > 0) & (counts.sum(axis=2) > 0))[..., None]
    stray = np.broadcast_to(np.minimum(20 * STRAY_RATES, 0.1), expected.shape)  # trusting little at first
    rate = expected
    frequencies, barred = PRIOR_SAMPLES, (ploidy == 1)[..., None] * np.array([0, -1e4, 0], np.float32)
    # The forest saw the same reads, and more about them, so where it had a say the counts weigh half.
    weight = np.where(opinions.any(), np.float32(0.5), np.float32(1))
    barred -= opinions * np.float32(np.log(10) / 10)
    for _ in range(ROUNDS):
        rates = stray[..., None] + rate[..., None] * DOSES
        depth_term = np.log(DEPTH_SHAPE + exposure[..., None] * rates.sum(axis=1)[:, None])
        likelihoods = weight * (counts @ np.log(rates) - (DEPTH_SHAPE + total) * depth_term) + barred
        likelihoods -= np.maximum.reduce(likelihoods.transpose(2, 0, 1))[..., None]
        posterior = np.exp(np.maximum(likelihoods, -60)) * frequencies
        posterior *= usable / (posterior @ np.ones((3, 1), np.float32))
        seen, exposed = counts.transpose(0, 2, 1) @ posterior, exposure[:, None] @ posterior
        strays = (seen * stray[..., None] / rates).sum(axis=2)
        stray = (strays + PRIOR_FRAGMENTS * STRAY_RATES) / (exposed.sum(axis=2) + PRIOR_FRAGMENTS)
        rate = (seen.sum(axis=2) - strays + PRIOR_FRAGMENTS * expected) / (
            (exposed * DOSES).sum(axis=2) + PRIOR_FRAGMENTS
        )
        frequencies = _without_excess(np.ones_like(exposure)[:, None] @ posterior + PRIOR_SAMPLES)
    return likelihoods.transpose(2, 0, 1), posterior.transpose(2, 0, 1)


def _without_excess(samples: Array) -> Array:
    """More heterozygotes than random mating gives is the sign of a repeat, so the prior does not follow it."""
    total = samples.sum(axis=2, keepdims=True)
    share = samples @ DOSES[0, :, None] / total
    excess = np.maximum(samples[..., 1:2] - 2 * share * (1 - share) * total, 0)
    return samples + excess * np.array([0.5, -1, 0.5], np.float32)


def genotype_sites(counts: Array, exposure: Array, ploidy: Array, is_absence: Array, shortness: Array) -> Table:
    """A cell for each site and sample. `counts` is by site, sample, and COUNTS then OPINIONS.

    `exposure` is how many fragments each sample has across an ordinary point, for each copy of the contig.
    `shortness` is the share of a site's supporting fragments that reach both junctions, and are counted at each.
    """
    counts, opinions = counts[..., : len(COUNTS)] * (ploidy != 0)[..., None], counts[..., len(COUNTS) :]
    left, right, opposing = (counts[..., at : at + 2].sum(axis=2, dtype=np.int32) for at in (0, 2, 4))
    supporting = left + right
    # Reads show a junction in a repeat, or one that the library lacks, less readily than the other.
    fewer, more = np.sort([left.sum(axis=1), right.sum(axis=1)], axis=0).astype(np.float32)[..., None]
    lopsided = more - fewer > 3 * np.sqrt(more + fewer)
    advantage = np.select([is_absence[:, None], lopsided], [ABSENCE_ADVANTAGE, 1 + fewer / np.maximum(more, 1)], 2)
    called = (ploidy > 0) & (supporting + opposing > 0)
    expected = np.where(is_absence[:, None], [0.5, 0.5, 0, 0, 1], [0.5, 0.5, 0.5, 0.5, 1]).astype(np.float32)
    exposed = (exposure * np.abs(ploidy)).astype(np.float32)
    once = 1 - np.outer(shortness * ~is_absence, [0.5, 0.5, 0.5, 0.5, 0]).astype(np.float32)
    likelihoods, posterior = _fit(counts * once[:, None], exposed, ploidy, expected * once, opinions)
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
