"""The family of each annotated copy, from what its bases match in the library."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import pysam

from saltus.formats.annotation import Copy
from saltus.library.matcher import Matcher
from saltus.library.resemblance import Likeness, Resemblance
from saltus.parallel import ordered_map

PROBE = 400  # a longer copy is matched by its two ends and its middle
BATCH = 1000  # copies
SAMPLED_COPIES = 1000  # shared out among the names, so a small annotation is matched in full
FEWEST_SAMPLED = 8  # of each name
AGREEMENT = 0.8  # of a name's sampled copies, for the rest to be taken as the same
LEAST_IDENTITY = 0.8  # Wicker's bound on a family
LEAST_COVER = 0.5  # of the probed bases; the rest may be nested elements
NEAR_BEST = 0.9  # of the best score, within which subfamilies cannot be told apart
OTHER_STRAND = {"+": "-", "-": "+", ".": "."}


class Match(NamedTuple):
    """Of a copy's probes with one family."""

    score: int
    strand: str
    is_good: bool  # enough to name the copy


def spread[Item](items: Sequence[Item], count: int) -> list[Item]:
    """Up to `count`, evenly spaced."""
    return list(items) if len(items) <= count else [items[number * len(items) // count] for number in range(count)]


def rows_by_family(copies: list[Copy]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, copy in enumerate(copies):
        rows[copy.family].append(row)
    return rows


class Identifier:
    def __init__(self, genome: pysam.FastaFile, matcher: Matcher, resemblance: Resemblance, threads: int) -> None:
        self._genome, self._matcher, self._resemblance, self._threads = genome, matcher, resemblance, threads
        self.families = set(matcher.families)
        self._remembered: dict[Copy, dict[str, Match]] = {}

    def identify(self, copies: list[Copy]) -> list[Copy]:
        """The copies in their order. One that matches no family well keeps its name.

        A name whose sampled copies agree speaks for all its copies, so that millions need not be aligned.
        """
        rows_of = rows_by_family(copies)
        size = max(SAMPLED_COPIES // max(len(rows_of), 1), FEWEST_SAMPLED)
        samples = {name: spread(rows, size) for name, rows in rows_of.items()}
        matches = self._matches([copies[row] for rows in samples.values() for row in rows])
        named, unsettled = list(copies), []
        for name, sample in samples.items():
            found = list(islice(matches, len(sample)))
            favourite = _favourite(found)
            for row, by_family in zip(sample, found, strict=True):
                named[row] = self._named(copies[row], by_family, favourite)
            family, votes = Counter(named[row].family for row in sample).most_common(1)[0]
            rest = sorted(set(rows_of[name]).difference(sample))
            # A name that the library lacks may cover many families, of which the library has only some.
            needed = len(sample) if family == name and name not in self.families else AGREEMENT * len(sample)
            if votes < needed or (family != name and rest and copies[rest[0]].strand == "."):
                unsettled += [(row, favourite) for row in rest]
            elif family != name:
                flips = sum(named[row].strand != copies[row].strand for row in sample) > len(sample) / 2
                for row in rest:
                    strand = copies[row].strand
                    named[row] = copies[row]._replace(family=family, strand=OTHER_STRAND[strand] if flips else strand)
        for (row, favourite), by_family in zip(
            unsettled, self._matches([copies[row] for row, _ in unsettled]), strict=True
        ):
            named[row] = self._named(copies[row], by_family, favourite)
        return named

    def _named(self, copy: Copy, matches: dict[str, Match], favourite: str | None) -> Copy:
        """`favourite` is the family that other copies of its name match. It needs less evidence than another."""
        contenders = _contenders(matches)
        if copy.family in self.families:
            # The aligner lists only a few of a copy's relatives, and misses what is old.
            if not contenders or copy.family in matches or self._resembles_its_family(copy):
                return copy
        elif favourite in matches and not contenders:
            contenders = [favourite]
        if not contenders:
            return copy
        family = favourite if favourite in contenders else contenders[0]
        return copy._replace(family=family, strand=matches[family].strand)

    def _resembles_its_family(self, copy: Copy) -> bool:
        return any(likeness != Likeness.none for likeness in self._resemblance.along(copy))

    def _matches(self, copies: list[Copy]) -> Iterator[dict[str, Match]]:
        """For each copy, by family. Those of a short list are remembered, since it may be asked for again."""
        if len(copies) > 2 * SAMPLED_COPIES:
            return self._align(copies)
        new = [copy for copy in copies if copy not in self._remembered]
        self._remembered.update(zip(new, self._align(new), strict=True))
        return (self._remembered[copy] for copy in copies)

    def _align(self, copies: list[Copy]) -> Iterator[dict[str, Match]]:
        batches = ([self._probes(copy) for copy in copies[at : at + BATCH]] for at in range(0, len(copies), BATCH))
        for batch in ordered_map(self._align_batch, batches, self._threads):
            yield from batch

    def _probes(self, copy: Copy) -> list[str]:
        if copy.end - copy.start <= 2 * PROBE:
            return [self._genome.fetch(copy.contig, copy.start, copy.end).upper() or "N"]
        starts = copy.start, (copy.start + copy.end - PROBE) // 2, copy.end - PROBE
        return [self._genome.fetch(copy.contig, start, start + PROBE).upper() for start in starts]

    def _align_batch(self, probes: list[list[str]]) -> list[dict[str, Match]]:
        owners = [number for number, of_copy in enumerate(probes) for _ in of_copy]
        hits = self._matcher.match([probe for of_copy in probes for probe in of_copy])
        hits = hits.sorted_by(hits.score)[::-1]
        columns = (hits.query, hits.family, hits.query_start, hits.query_end, hits.score, hits.identity, hits.reverse)
        taken: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
        found: list[dict[int, list[tuple[int, float, int, bool]]]] = [defaultdict(list) for _ in probes]
        for query, family, start, end, score, identity, reverse in zip(*(c.tolist() for c in columns), strict=True):
            # Both LTRs match one stretch, which counts once.
            if not any(first < (start + end) / 2 < last for first, last in taken[query, family]):
                taken[query, family].append((start, end))
                found[owners[query]][family].append((score, identity, end - start, reverse))
        return [
            {self._matcher.families[family]: _total(hits, sum(map(len, probed))) for family, hits in by_family.items()}
            for by_family, probed in zip(found, probes, strict=True)
        ]


def _total(hits: list[tuple[int, float, int, bool]], probed: int) -> Match:
    """`hits` have score, identity, length and whether they are reversed. The best is the first."""
    scores, identities, lengths, reverse = zip(*hits, strict=True)
    identity = sum(value * length for value, length in zip(identities, lengths, strict=True)) / sum(lengths)
    is_good = identity >= LEAST_IDENTITY and sum(lengths) >= LEAST_COVER * probed
    return Match(sum(scores), "-" if reverse[0] else "+", is_good)


def _contenders(matches: dict[str, Match]) -> list[str]:
    """The families that match well and about as well as any, the best first."""
    good = sorted(
        (family for family, match in matches.items() if match.is_good), key=lambda family: -matches[family].score
    )
    return [family for family in good if matches[family].score >= NEAR_BEST * matches[good[0]].score]


def _favourite(sample: list[dict[str, Match]]) -> str | None:
    """The family that at least half of a name's copies match well, if any."""
    votes = Counter(family for matches in sample for family in _contenders(matches))
    scores = {family: sum(matches[family].score for matches in sample if family in matches) for family in votes}
    best = max(votes, key=lambda family: (votes[family], scores[family]), default=None)
    return best if best and votes[best] >= len(sample) / 2 else None
