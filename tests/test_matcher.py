from conftest import rows_of
from handmade import random_dna, reverse_complement
from hypothesis import given
from hypothesis import strategies as st

from saltus.library.kmers import KmerSieve
from saltus.library.matcher import Matcher

LIBRARY = [(str(seed), random_dna(seed)(200)) for seed in range(3)]


@given(st.integers(0, 2), st.integers(0, 10**6), st.integers(0, 90), st.booleans())
def test_an_exact_copy_is_found_to_the_base_whatever_its_flanks(tmp_path_factory, entry, seed, flank, reverse):
    matcher = Matcher([(name, text.encode()) for name, text in LIBRARY], tmp_path_factory.getbasetemp())
    dna, copy = random_dna(f"flank{seed}"), LIBRARY[entry][1]
    (hit,) = rows_of(matcher.match([dna(flank) + (reverse_complement(copy) if reverse else copy) + dna(50)]))
    assert (hit["family"], hit["reverse"], hit["te_start"], hit["te_end"]) == (entry, reverse, 0, 200)
    assert (hit["query_start"], hit["query_end"]) == (flank, flank + 200)


@given(st.integers(0, 2), st.integers(0, 180), st.integers(0, 40), st.booleans())
def test_the_sieve_finds_any_19_shared_bases_and_nothing_else(entry, start, flank, reverse):
    sieve, dna = KmerSieve([text.encode() for _, text in LIBRARY]), random_dna("flank")
    kmer = LIBRARY[entry][1][start : start + 19]
    text = dna(flank) + "N" * 20 + (reverse_complement(kmer) if reverse else kmer) + "N" + dna(500)
    assert sieve.places(text.encode()).tolist() == [-(-(flank + 20) // 4) * 4]
