"""From fragments' weights to the likelihood of each genotype, and to the allele's share of the DNA."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from saltus.table import Array, Columns

COUNTED_ODDS = 4  # a fragment counts in AD if it favours one allele so much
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
            0.95 * halves / halves.sum() + 0.05 * even(0.01, 0.35),
            0.86 * even(1, 1) + 0.1 * even(0.8, 1) + 0.04 * even(0.6, 0.8),
        ]
    )


FRACTIONS_BY_GENOTYPE = _fractions_by_genotype()


class SiteLikelihood(NamedTuple):
    absent: float  # natural logs, the greatest being 0
    heterozygous: float
    homozygous: float
    supporting: int  # fragments
    opposing: int
    fraction: float  # the likeliest share of the DNA
    low: float  # its 95% interval
    high: float


@dataclass(frozen=True)
class Likelihoods(Columns):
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
    def of(sites: list[SiteLikelihood]) -> "Likelihoods":
        columns = np.array(sites, np.float32).reshape(-1, len(SiteLikelihood._fields)).T
        named = dict(zip(SiteLikelihood._fields, columns, strict=True))
        return Likelihoods(**named | {name: named[name].astype(np.int32) for name in ("supporting", "opposing")})

    @property
    def logs(self) -> Array:
        """With the genotype as the first axis."""
        return np.stack([self.absent, self.heterozygous, self.homozygous]).astype(np.float32)


NO_READS = SiteLikelihood(0, 0, 0, 0, 0, 0, 0, 1)


def site_likelihood(with_allele: Array, without: Array, advantage: float) -> SiteLikelihood:
    """Of these fragments, given that so many were seen. `advantage` is as in `Weights`."""
    if not len(with_allele):
        return NO_READS
    kinds, counts = np.unique(with_allele + 1j * without, return_counts=True)
    mixed = np.outer(FRACTIONS, kinds.real) + np.outer(1 - FRACTIONS, kinds.imag)
    by_fraction = np.log(mixed) @ counts - len(with_allele) * np.log(FRACTIONS * advantage + 1 - FRACTIONS)
    scaled = np.exp(np.maximum(by_fraction - by_fraction.max(), -700))
    by_genotype = np.log(FRACTIONS_BY_GENOTYPE @ scaled)
    supporting = int((with_allele >= COUNTED_ODDS * without).sum())
    opposing = int((without >= COUNTED_ODDS * with_allele).sum())
    fraction = float(FRACTIONS[by_fraction.argmax()])
    interval = fraction_interval(fraction, supporting + opposing, advantage)
    absent, heterozygous, homozygous = (by_genotype - by_genotype.max()).tolist()
    return SiteLikelihood(absent, heterozygous, homozygous, supporting, opposing, fraction, *interval)


def fraction_interval(fraction: float, fragments: int, advantage: float) -> tuple[float, float]:
    """Wilson's 95% interval, widened for how much the advantage is in doubt."""
    share = fraction * advantage / (fraction * advantage + 1 - fraction)
    total = max(fragments, 1.0)
    total /= 1 + total * share * (1 - share) * SITE_SD**2  # so many fragments would have this variance by chance alone
    middle = (share + Z**2 / (2 * total)) / (1 + Z**2 / total)
    spread = Z * (share * (1 - share) / total + Z**2 / (4 * total**2)) ** 0.5 / (1 + Z**2 / total)
    low, high = (own / (own + advantage * (1 - own)) for own in (max(middle - spread, 0), min(middle + spread, 1)))
    return min(low, fraction), max(high, fraction)
