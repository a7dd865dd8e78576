"""Merging samples' calls into sites, by position, family and strand."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import edlib
import numpy as np

from saltus.classify.similarity import similarity_clusters
from saltus.cohort.genotype import OPINIONS
from saltus.formats.library import Entry
from saltus.formats.parquet import read_table, write_table
from saltus.formats.vcf import SEQUENCE_FIELDS, SITE_COLUMNS, new_ids
from saltus.sample.calls import SAME_SITE
from saltus.table import Array, Groups, Table, between, run_starts

EXACT_SLACK = 30  # between exact calls of one event, whose tails and duplications reads show differently
FARTHEST = 500
SHORTEST_SOUND = 100  # a shorter call with no family, beside a better one, is an echo of it
SAMPLES_AT_ONCE = 20
SURE, MOST_ASKED = 15, 10  # qualities: of a call that is taken as true, and the most that a lone call needs
FALSE_LONE, PRIOR_CALLS = 0.5, 20
END, MOST_EDITS = 48, 4  # bases kept of each assembled end, and by how much its middle may differ in one insertion
_KEY = ("place", "size", "is_absence", "family", "strand", "exact", "ends")
_READ = [
    "contig_number",
    "start",
    "end",
    "is_absence",
    "family",
    "strand",
    "uncertainty",
    "quality",
    "length",
    "sure_strand",
    "tsd",
    *SEQUENCE_FIELDS,
]


def write_sample_sites(path: Path, calls: Table, sample: str, contigs: dict[str, int], all_contigs: list[str]) -> None:
    """A sample's passing calls, and the doubtful ones that other samples may confirm. `contigs` are its own."""
    calls = calls[(calls.filter == "PASS") | (calls.filter == "LowQual")]
    numbers = {name: number for number, name in enumerate(all_contigs)}
    calls = calls.assign(contig_number=np.array([numbers[name] for name in contigs])[calls.contig_number])
    sites = Table(**{name: calls.columns[name] for name in (*SITE_COLUMNS, "sure_strand")})
    write_table(path, sites.assign(**dict(zip(OPINIONS, calls.likelihoods.T, strict=True))), {"sample": sample})


def merge_sites(files: list[Path], library: list[Entry]) -> Table:
    """Each site is its best call, from `best_sample`. Memory grows with the distinct calls, not with the samples."""
    families = {name: number for number, name in enumerate(dict.fromkeys(["", *(entry.name for entry in library)]))}
    ends = {("", ""): 0}
    stream = _calls(files, families, ends)
    variants = _collapsed(next(stream))
    while more := list(islice(stream, SAMPLES_AT_ONCE)):
        variants = _collapsed(Table.concat([variants, *more]))
    # Relatives are called in place of each other, so one site can have both names.
    kin = -1 - np.arange(len(families))
    kin[[families[entry.name] for entry in library]] = similarity_clusters([entry.sequence for entry in library])
    site = _leaders(variants.assign(kin=kin[variants.family]), list(ends))
    groups = Groups(site, len(variants))
    family, _ = groups.vote(variants.family, variants.weight * (variants.family > 0))
    strand = np.sign(groups.sum(variants.strand * variants.weight)).astype(np.int64)
    # Samples err alike at a hard site, so doubtful calls add up only so far.
    callers = groups.sum(variants.callers)
    listed = (callers > 0) | (groups.sum(variants.weight) >= 6)
    quality = groups.max(variants.quality, np.ones(len(variants), bool))
    leaders = variants.assign(voted=family, strand=strand, quality=quality, callers=callers)[listed]
    leaders = leaders.assign(filter=np.where(_lone_and_weak(leaders), "Lone", "PASS").astype(object))
    return _best_calls(leaders, files, list(families))


def _lone_and_weak(sites: Table) -> Array:
    """False insertions add up over samples, and half are in one sample only.

    So a call that no other sample makes is less likely by as much as the cohort's sure calls are rarely like that.
    """
    lone, sure = ~sites.is_absence & (sites.callers == 1), ~sites.is_absence & (sites.quality >= SURE)
    share = ((lone & sure).sum() + FALSE_LONE * PRIOR_CALLS) / (sites.callers[sure].sum() + PRIOR_CALLS)
    return lone & (sites.quality < min(10 * np.log10(1 + FALSE_LONE / share), MOST_ASKED))


def _calls(files: list[Path], families: dict[str, int], ends: dict[tuple[str, str], int]) -> Iterator[Table]:
    for number, path in enumerate(files):
        calls = read_table(path, _READ)[0]
        codes = [families.setdefault(name, len(families)) for name in calls.family]
        yield Table(
            place=calls.contig_number << 40 | calls.start,
            size=(calls.end - calls.start).astype(np.int32),
            is_absence=calls.is_absence,
            family=np.array(codes, np.int32),
            strand=calls.strand.astype(np.int8),
            sure_strand=calls.sure_strand & (calls.uncertainty == 0),
            stub=(calls.family == "") & (calls.length <= SHORTEST_SOUND),
            exact=calls.uncertainty == 0,
            ends=_ends(calls, ends),
            uncertainty=calls.uncertainty.astype(np.int16),
            quality=calls.quality.astype(np.float32),
            weight=np.minimum(calls.quality, 20).astype(np.float32),
            callers=(calls.quality >= 10 * np.log10(2)).astype(np.int32),  # whose call passes
            file=np.full(len(calls), number, np.int32),
            row=np.arange(len(calls), dtype=np.int32),
        )


def _ends(calls: Table, numbers: dict[tuple[str, str], int]) -> Array:
    """Numbers for the assembled ends that stand in for a family where a call has none; 0 if it lacks either end."""
    found = np.zeros(len(calls), np.int32)
    for row in np.flatnonzero(calls.family == ""):
        left = (calls.sequence[row] or calls.left_sequence[row])[calls.tsd[row] :][:END]
        right = (calls.sequence[row] or calls.right_sequence[row])[-END:]
        if len(left) == len(right) == END:
            found[row] = numbers.setdefault((left, right), len(numbers))
    return found


def _share_an_end(one: tuple[str, str], other: tuple[str, str]) -> bool:
    """Only the middle of an end is sought, since samples place a junction a few bases apart."""
    return any(
        edlib.align(own[END // 4 : -END // 4], rival, "HW", k=MOST_EDITS)["editDistance"] >= 0
        for own, rival in zip(one, other, strict=True)
    )


def _collapsed(calls: Table) -> Table:
    """Calls that are the same become the best of them, with their weights and callers summed."""
    calls = calls[np.lexsort([-calls.quality, *(calls.columns[name] for name in reversed(_KEY))])]
    opens = run_starts(*(calls.columns[name] for name in _KEY))
    firsts = np.flatnonzero(opens)
    return calls[opens].assign(**{name: np.add.reduceat(calls.columns[name], firsts) for name in ("weight", "callers")})


def _leaders(variants: Table, ends: list[tuple[str, str]]) -> Array:
    """For each variant, the one that stands for its site: the best claim the variants around them, in turn."""
    order = np.lexsort((-variants.weight, variants.family == 0, ~variants.exact, variants.stub, variants.callers == 0))
    rank, leader = np.argsort(order), np.arange(len(variants))
    for first in range(0, len(order), 20_000):
        rows = order[first : first + 20_000]
        rows = rows[leader[rows] == rows]
        own, near = between(variants.place, variants.place[rows] - FARTHEST, variants.place[rows] + FARTHEST)
        own, near = rows[own][rank[rows[own]] < rank[near]], near[rank[rows[own]] < rank[near]]
        one, other = variants[own], variants[near]
        gaps = np.abs(one.place - other.place), np.abs(one.place + one.size - other.place - other.size)
        overlap = np.minimum(one.place + one.size, other.place + other.size) - np.maximum(one.place, other.place)
        slack = np.where(one.exact & other.exact, EXACT_SLACK, SAME_SITE + one.uncertainty + other.uncertainty)
        named = (one.family > 0) & (other.family > 0) & ~one.is_absence
        near_enough = (np.minimum(*gaps) <= slack) | other.stub
        same = np.where(one.is_absence, overlap > 0.7 * np.maximum(one.size, other.size), near_enough)
        same &= one.is_absence == other.is_absence
        opposed = (one.strand * other.strand < 0) & one.sure_strand & other.sure_strand
        same &= ~named | ((one.kin == other.kin) & ~opposed)
        for pair in np.flatnonzero(same & (one.ends > 0) & (other.ends > 0)):
            same[pair] = _share_an_end(ends[one.ends[pair]], ends[other.ends[pair]])
        for claimant, claimed in zip(own[same].tolist(), near[same].tolist(), strict=True):
            if leader[claimant] == claimant and leader[claimed] == claimed:
                leader[claimed] = claimant
    return leader


def _best_calls(leaders: Table, files: list[Path], families: list[str]) -> Table:
    parts = []
    for number in Counter([0, *leaders.file.tolist()]):
        (calls, about), own = read_table(files[number]), leaders[leaders.file == number]
        family = np.array(families, object)[own.voted]
        calls = calls[own.row].without(*OPINIONS, "sure_strand")
        calls = calls.assign(te_end=calls.te_end * (calls.family == family), family=family, strand=own.strand)
        calls = calls.assign(quality=own.quality, filter=own.filter)
        parts.append(calls.assign(best_sample=np.full(len(own), about["sample"], object)))
    sites = Table.concat(parts).sort("contig_number", "start", "end", "family")
    return sites.assign(id=new_ids(sites))
