"""Likelihoods from fragments, and genotypes from likelihoods."""

from math import log10

import numpy as np
import pytest
from handmade import random_dna
from hypothesis import given
from hypothesis import strategies as st

from saltus.dna import NO_KMER, kmer_codes
from saltus.formats.genotypes import MISSING
from saltus.genotyping.genotypes import Verdicts, genotype
from saltus.genotyping.likelihoods import Likelihoods, fraction_interval, site_likelihood
from saltus.genotyping.weigh import Weights

NO_VERDICT = (0, 0.5)


def site(opposing, supporting, advantage=2, expected=0):
    with_allele, without = np.array([(0.01, 1)] * opposing + [(1, 0.002)] * supporting).reshape(-1, 2).T
    plain = {"suspect": without < 0, "suspicion": 0, "reference_junctions": 1, "links": None, "opposing": None}
    return site_likelihood(Weights(with_allele, without, advantage, expected=expected, **plain))


def cells(counts, verdict=NO_VERDICT, ploidy=2, heterozygosity=1):
    """One site. The verdict, the ploidy and the heterozygosity are the first sample's."""
    others = len(counts) - 1
    verdicts = Verdicts(*np.array([verdict, *[NO_VERDICT] * others], np.float32).T[:, None])
    likelihoods = Likelihoods.of([site(*own) for own in counts])[None, :]
    ploidies = np.array([[ploidy, *[2] * others]], np.int8)
    return genotype(likelihoods, verdicts, ploidies, np.array([heterozygosity, *[1] * others]))


def first(*arguments, **options):
    return int(cells(*arguments, **options).genotype[0, 0])


def test_pl_is_the_likelihood_of_the_fragments():
    # Three supporting fragments, each 500 times likelier with the allele, and twice as many places to come from.
    absent, heterozygous, homozygous = cells([(0, 3)]).phred_likelihoods[:, 0, 0]
    assert (heterozygous, homozygous) == (pytest.approx(-30 * log10(2 / 3), abs=1), 0)
    assert absent == pytest.approx(30 * log10(250), abs=13)


@given(st.integers(0, 60), st.integers(0, 60), st.floats(0.01, 1), st.floats(0.01, 0.99), st.integers(0, 2))
def test_no_prior_changes_the_likelihoods_or_overrules_clear_ones(opposing, supporting, carrier, homozygous, others):
    counts = (opposing, supporting)
    alone = cells([counts])
    together = cells([counts, *[[(30, 0), (15, 30), (0, 60)][others]] * 20], (carrier, homozygous))
    phred = alone.phred_likelihoods[:, 0, 0]
    assert together.phred_likelihoods[:, 0, 0].tolist() == phred.tolist()
    if sorted(phred)[1] > 31:
        assert {alone.genotype[0, 0], together.genotype[0, 0]} <= {phred.argmin(), MISSING}


@pytest.mark.parametrize(
    ("counts", "verdict", "others", "called"),
    [
        ((0, 10), NO_VERDICT, (30, 0), 2),
        ((64, 62), (1, 0.999), (0, 60), 1),
        ((1, 0), (0.99, 0.99), (0, 60), MISSING),
        ((0, 0), NO_VERDICT, (30, 0), MISSING),
        ((72, 8), (0.95, 0.01), (30, 0), 1),  # in a few of the cells
    ],
)
def test_a_genotype_never_contradicts_its_counts(counts, verdict, others, called):
    assert first([counts, *[others] * 30], verdict) == called


def test_the_forest_and_the_cohort_decide_what_few_reads_leave_open():
    assert (first([(0, 3)], (0.99, 0.05)), first([(0, 3)], (0.99, 0.95))) == (1, 2)
    assert (first([(0, 3), *[(30, 0)] * 20]), first([(0, 3), *[(0, 60)] * 20])) == (1, 2)
    assert (first([(1, 6)], (0.99, 0.5)), first([(1, 6)], (0.99, 0.5), heterozygosity=0.01)) == (1, 2)


def test_an_inbred_line_is_heterozygous_only_where_the_forest_is_sure():
    verdicts = (NO_VERDICT, (0.6, 0.1), (0.999, 0.1))
    assert [first([(20, 40)], verdict, heterozygosity=0.01) for verdict in verdicts] == [MISSING, MISSING, 1]


def test_a_few_fragments_where_many_are_due_say_nothing():
    assert site(2, 0, expected=0).heterozygous < -1.5 and site(2, 0, expected=80).heterozygous > -0.4


@pytest.mark.parametrize("depth", [20, 60, 500])
def test_a_pools_interval_holds_though_sites_differ_in_how_readily_reads_show_them(depth):
    rng = np.random.default_rng(depth)
    true = rng.uniform(0.05, 0.95, 4000)
    supporting, opposing = rng.poisson([2 * depth * true * rng.lognormal(0, 0.25, len(true)), depth * (1 - true)])
    fractions = supporting / np.maximum(supporting + 2 * opposing, 1)
    low, high = np.array([fraction_interval(*own, 2) for own in zip(fractions, supporting + opposing, strict=True)]).T
    assert np.mean((low <= true) & (true <= high)) == pytest.approx(0.95, abs=0.02)


@given(st.integers(0, 10**6), st.integers(1, 15), st.lists(st.integers(0, 59), max_size=3))
def test_kmers_are_the_bases_two_bits_each(seed, size, gaps):
    bases = "".join("N" if at in gaps else base for at, base in enumerate(random_dna(seed)(60)))
    windows = [bases[at : at + size].ljust(size, "N") for at in range(60)]
    digits = str.maketrans("ACGT", "0123")
    assert kmer_codes(bases.encode(), size).tolist() == [
        NO_KMER if "N" in w else int(w.translate(digits), 4) for w in windows
    ]
