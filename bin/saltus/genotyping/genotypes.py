"""Genotypes from likelihoods. The ploidy, the forest and the other samples make the prior, and change nothing else."""

from dataclasses import dataclass

import numpy as np

from saltus.formats.genotypes import MISSING, Cells
from saltus.formats.ploidy import POOL
from saltus.genotyping.likelihoods import Likelihoods
from saltus.table import Array, Table
from saltus.variant import Call

MOST_PRIOR_ODDS = 1000  # between any two genotypes, so that a difference of over 30 in PL is never overruled
LEAST_PRIOR = 0.01  # of carrying the allele or not, and of either zygosity
LEAST_CALLED_ODDS = 2  # for or against carrying the allele
LEAST_READ_ODDS = 1.5  # by the likelihoods alone
MOST_TURNED_ODDS = 6  # by which they may favour another genotype than the one called
MOST_OPPOSING, MOST_SUPPORTING = 0.4, 0.3  # of the counted fragments, in a call of 1/1 and of 0/0
INBRED = 0.1  # the heterozygosity below which a sample is taken for an inbred line
SURE_VERDICT = 0.9
PASSING_PRIOR = 0.9  # the forest has weighed the doubts about a call that it passes, and they should not count twice
MIXED_HAPLOID = 0.02  # the chance that a haploid carrier has the allele in only some cells
PRIOR_ALLELES, PRIOR_CHROMOSOMES = 0.5, 1.5  # what is expected of a site before any sample is counted
OUTBRED_SHARE, PRIOR_SITES = 0.5, 10  # of a sample's alleles that are heterozygous, and the weight of that
ROUNDS = 6


@dataclass(frozen=True)
class Verdicts(Table):
    """The forest's probabilities, by site and sample, where the sample made the call itself."""

    carrier: Array  # 0 where it made none
    homozygous: Array  # given that it is a carrier; 0.5 where it made no call

    @staticmethod
    def of(calls: list[Call]) -> Verdicts:
        return Verdicts(
            *np.array([(call.forest_carrier, call.forest_homozygous) for call in calls], np.float32).reshape(-1, 2).T
        )


def heterozygosity(sites: Likelihoods) -> float:
    """From 1 for an outbred sample to near 0 for an inbred line, by the sites that it clearly carries."""
    heterozygous, homozygous = np.exp(sites.logs[1:, sites.absent < np.log(LEAST_PRIOR)])
    share = OUTBRED_SHARE
    for _ in range(ROUNDS):
        posterior = share * heterozygous / (share * heterozygous + (1 - share) * homozygous)
        share = (posterior.sum() + OUTBRED_SHARE * PRIOR_SITES) / (len(posterior) + PRIOR_SITES)
    return min(float(share) / OUTBRED_SHARE, 1) ** 2


def genotype(sites: Likelihoods, verdicts: Verdicts, ploidy: Array, heterozygosities: Array) -> Cells:
    """Everything is by site and sample, but `heterozygosities`, which is by sample. One sample is a cohort of one."""
    logs, haploid = sites.logs, ploidy == 1
    logs[2, haploid] = np.logaddexp(logs[2, haploid], logs[1, haploid] + np.float32(np.log(MIXED_HAPLOID)))
    logs[1, haploid] = -np.inf
    logs -= logs.max(axis=0)
    likelihoods = np.exp(np.maximum(logs, -60))
    seen = (sites.supporting + sites.opposing > 0) & (ploidy != 0)
    chromosomes = (np.maximum(ploidy, 0) * seen).astype(np.float32)
    others = chromosomes.sum(axis=1, keepdims=True) - chromosomes

    posterior = likelihoods / likelihoods.sum(axis=0)
    for _ in range(ROUNDS if others.any() else 1):
        alleles = (posterior[1] / 2 + posterior[2]) * chromosomes
        # Each sample is left out of its own prior, or its reads would count twice.
        frequency = (alleles.sum(axis=1, keepdims=True) - alleles + PRIOR_ALLELES) / (others + PRIOR_CHROMOSOMES)
        posterior = likelihoods * _prior(frequency, others > 0, verdicts, haploid, heterozygosities)
        posterior /= posterior.sum(axis=0)

    carrier = posterior[0] < 0.5
    called = np.where(carrier, 1 + (posterior[2] > posterior[1]), 0)
    passes = verdicts.carrier >= 0.5
    # No sample is called homozygous against many of its fragments, whatever they weigh.
    agreeing, against = np.where(carrier, [sites.supporting, sites.opposing], [sites.opposing, sites.supporting])
    too_many = against > np.where(carrier, MOST_OPPOSING, MOST_SUPPORTING) * (agreeing + against)
    contrary = too_many & ((against > 1) | (agreeing <= 1)) & (called != 1) & ~haploid
    called[contrary & carrier & passes] = 1
    # The prior alone makes no call: the reads must lean the same way, unless the forest has judged them.
    leaning = np.where(carrier, 1, -1) * (logs[1:].max(axis=0) - logs[0]) >= np.log(LEAST_READ_ODDS)
    sure = np.abs(2 * posterior[0] - 1) >= (LEAST_CALLED_ODDS - 1) / (LEAST_CALLED_ODDS + 1)
    turned = np.take_along_axis(logs, called[None], axis=0)[0] < -np.log(MOST_TURNED_ODDS)
    clear = (agreeing > 0) & ((sure & leaning & ~contrary & ~turned) | (carrier & passes))
    # In an inbred line, what looks heterozygous is more often a duplication that the reference lacks.
    clear &= (called != 1) | (heterozygosities >= INBRED) | (verdicts.carrier >= SURE_VERDICT)
    wrong = np.maximum(1 - np.take_along_axis(posterior, called[None], axis=0)[0], 1e-7)
    return Cells(
        ploidy=ploidy,
        genotype=np.where(clear & (ploidy > 0), called, MISSING).astype(np.int8),
        genotype_quality=np.rint(-10 * np.log10(wrong)).astype(np.int8),
        phred_likelihoods=np.rint(np.minimum(-10 / np.log(10) * logs, 999)).astype(np.int16),
        supporting=sites.supporting * (ploidy != 0),
        opposing=sites.opposing * (ploidy != 0),
        fraction=sites.fraction,
        low=sites.low,
        high=sites.high,
    )


def _prior(frequency: Array, has_others: Array, verdicts: Verdicts, haploid: Array, heterozygosities: Array) -> Array:
    """Hardy and Weinberg's proportions with the sample's inbreeding, joined with the forest's verdict."""
    heterozygous = 2 * frequency * (1 - frequency) * np.where(haploid, 0, heterozygosities).astype(np.float32)
    homozygous = frequency - heterozygous / 2
    carrier = heterozygous + homozygous
    by_forest = np.where(verdicts.carrier >= 0.5, np.maximum(verdicts.carrier, PASSING_PRIOR), verdicts.carrier)
    carrier = np.where(by_forest > 0, 1 - (1 - by_forest) * (1 - carrier * has_others), carrier)
    # Without other samples, the frequency says nothing that the forest's own training does not.
    heterozygous = np.where(has_others, heterozygous, homozygous * heterozygosities * ~haploid)
    heterozygous, homozygous = heterozygous * (1 - verdicts.homozygous), homozygous * verdicts.homozygous
    share = np.clip(homozygous / (heterozygous + homozygous), LEAST_PRIOR, 1 - LEAST_PRIOR * ~haploid)
    carrier = np.clip(carrier, LEAST_PRIOR, 1 - LEAST_PRIOR)
    prior = np.stack([1 - carrier, carrier * (1 - share), carrier * share])
    return np.maximum(prior, prior.max(axis=0) / MOST_PRIOR_ODDS).astype(np.float32)


def carries(cells: Cells) -> Array:
    return (cells.genotype > 0) | ((cells.ploidy == POOL) & (cells.supporting >= 2))
