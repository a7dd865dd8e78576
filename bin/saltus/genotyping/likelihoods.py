"""From fragments' weights to the likelihood of each genotype, and to the allele's share of the DNA."""

from dataclasses import dataclass
from math import ceil, exp, log
from typing import NamedTuple

import numpy as np

from saltus.genotyping.weigh import Weights
from saltus.table import Array, Table

COUNTED_ODDS = 4  # a fragment counts in AD if it favours one allele so much
NEITHER_ODDS, STRAY_DEPTH = 0.02, 0.08
DEPTH_SHAPE = 8  # of the gamma distribution of a sample's depth at a site, about its mean
Z = 1.96
# The log of an allele's true advantage varies this much from site to site, with the repeats around it.
SITE_SD = 0.25
# The shares of a sample's DNA at which the likelihood is taken; closer together toward 0 and 1.
FRACTIONS = np.sin(np.linspace(0, np.pi / 2, 201)) ** 2


def _fractions_by_genotype() -> Array:
    """How the allele's apparent share is spread for 0/0, 0/1 and 1/1.

    0/1 also stands for an allele in only some cells. Misplaced reads come together, as from a copy of the site that
    the reference lacks, so a homozygous site's share can differ from 0 or 1 by more than stray fragments explain.
    """
    widths = np.gradient(FRACTIONS)

    def even(low: float, high: float) -> Array:
        inside = widths * (low <= FRACTIONS) * (high >= FRACTIONS)
        return inside / inside.sum()

    halves = widths * np.exp(-0.5 * ((FRACTIONS - 0.5) / (SITE_SD / 4)) ** 2)
    return np.array(
        [
            0.99 * even(0, 0) + 0.01 * even(0, 0.03),
            0.95 * halves / halves.sum() + 0.025 * even(0.005, 0.08) + 0.025 * even(0.08, 0.35),
            0.88 * even(1, 1) + 0.1 * even(0.8, 1) + 0.02 * even(0.6, 0.8),
        ]
    )


FRACTIONS_BY_GENOTYPE = _fractions_by_genotype()


class SiteLikelihood(NamedTuple):
    absent: float  # natural logs, the greatest being 0
    heterozygous: float
    homozygous: float
    supporting: int  # fragments
    opposing: int  # for each junction of the reference allele
    fraction: float  # the likeliest share of the DNA
    low: float  # its 95% interval
    high: float


@dataclass(frozen=True)
class Likelihoods(Table):
    """`SiteLikelihood` as columns, by site, or by site and sample."""

    absent: Array
    heterozygous: Array
    homozygous: Array
    supporting: Array
    opposing: Array
    fraction: Array
    low: Array
    high: Array

    @staticmethod
    def of(sites: list[SiteLikelihood]) -> Likelihoods:
        columns = np.array(sites, np.float32).reshape(-1, len(SiteLikelihood._fields)).T
        named = dict(zip(SiteLikelihood._fields, columns, strict=True))
        return Likelihoods(**named | {name: named[name].astype(np.int32) for name in ("supporting", "opposing")})

    @property
    def logs(self) -> Array:
        """With the genotype as the first axis."""
        return np.stack([self.absent, self.heterozygous, self.homozygous]).astype(np.float32)


NO_READS = SiteLikelihood(0, 0, 0, 0, 0, 0, 0, 1)


def site_likelihood(weights: Weights) -> SiteLikelihood:
    """Of these fragments, given that so many were seen."""
    with_allele, without, advantage = weights.allele, weights.reference, weights.advantage
    if not len(with_allele):
        return NO_READS
    by_fraction = _by_fraction(with_allele, without, advantage)
    fraction = float(FRACTIONS[by_fraction.argmax()])
    if weights.suspicion:
        others = _by_fraction(with_allele[~weights.suspect], without[~weights.suspect], 1)
        by_fraction = by_fraction + weights.suspicion * others
    by_fraction = by_fraction + _neither_allele(len(with_allele), weights.expected)
    by_genotype = np.log(FRACTIONS_BY_GENOTYPE @ by_fraction)
    supporting = int((with_allele >= COUNTED_ODDS * without).sum())
    opposing = int((without >= COUNTED_ODDS * with_allele).sum())
    interval = fraction_interval(fraction, supporting + opposing, advantage)
    opposing = ceil(opposing / weights.reference_junctions)
    absent, heterozygous, homozygous = (by_genotype - by_genotype.max()).tolist()
    return SiteLikelihood(absent, heterozygous, homozygous, supporting, opposing, fraction, *interval)


def _neither_allele(fragments: int, expected: float) -> float:
    """The odds that the sample has something else here, such as a deletion, and the few fragments are strays."""

    def log_chance(mean: float) -> float:
        return fragments * log(mean / (mean + DEPTH_SHAPE)) - DEPTH_SHAPE * log(1 + mean / DEPTH_SHAPE)

    if not 0 < fragments < expected / 2:
        return 0
    # Half the depth is ordinary, as on a male's X.
    return NEITHER_ODDS * exp(min(log_chance(STRAY_DEPTH * expected) - log_chance(expected / 2), 20))


def _by_fraction(with_allele: Array, without: Array, advantage: float) -> Array:
    """The likelihood at each of FRACTIONS, as a share of the greatest."""
    kinds, counts = np.unique(with_allele + 1j * without, return_counts=True)
    mixed = np.outer(FRACTIONS, kinds.real) + np.outer(1 - FRACTIONS, kinds.imag)
    logs = np.log(mixed) @ counts - len(with_allele) * np.log(FRACTIONS * advantage + 1 - FRACTIONS)
    return np.exp(np.maximum(logs - logs.max(), -700))


def fraction_interval(fraction: float, fragments: int, advantage: float) -> tuple[float, float]:
    """Wilson's 95% interval, widened for how much the advantage is in doubt."""
    share = fraction * advantage / (fraction * advantage + 1 - fraction)
    total = max(fragments, 1.0)
    total /= 1 + total * share * (1 - share) * SITE_SD**2  # so many fragments would have this variance by chance alone
    middle = (share + Z**2 / (2 * total)) / (1 + Z**2 / total)
    spread = Z * (share * (1 - share) / total + Z**2 / (4 * total**2)) ** 0.5 / (1 + Z**2 / total)
    low, high = (
        bound / (bound + advantage * (1 - bound)) for bound in (max(middle - spread, 0), min(middle + spread, 1))
    )
    return min(low, fraction), max(high, fraction)
