"""A library from the cohort's own insertions: their assembled ends and their source copies, grouped into families."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from saltus.classify.batch import Batch
from saltus.dna import reverse_complement
from saltus.evidence.genome import Genome
from saltus.formats.library import Entry
from saltus.library.consensus import majority_consensus
from saltus.library.matcher import masked
from saltus.variant import Call

WORD, RATE = 13, 3
LEAST_WORDS, LEAST_SHARE = 5, 0.15  # of an insertion's words, in a family, for it to be of that family
MOST_PIECES = 60
UNSEEN_MIDDLE = b"N" * 100


class Insertion(NamedTuple):
    row: int
    pieces: list[bytes]  # as assembled: the whole, or the ends
    draft: bytes  # the most that is known of it
    is_whole: bool


Family = list[tuple[Insertion, int]]  # with each one's strand


def _words(sequences: list[bytes]) -> dict[int, int]:
    """A sample of the words, each with the strand that it is on."""
    _, words, turned = Batch([masked(sequence) for sequence in sequences]).words(range(WORD))
    kept = words * np.uint32(2654435761) < 2**32 // RATE
    return dict(zip(words[kept].tolist(), np.where(turned[kept], -1, 1).tolist(), strict=True))


def _insertions(sites: list[Call], genome: Genome) -> list[Insertion]:
    found = []
    for row, allele in enumerate(site.allele for site in sites):
        ends = [allele.left_end] if allele.sequence else [allele.left_end, allele.right_end]
        pieces = [piece for piece in ends if len(piece) >= 30]
        draft, is_whole = UNSEEN_MIDDLE.join(pieces), bool(allele.sequence)
        if (source := allele.source) and not is_whole and abs(source.end - source.start - allele.length) < 100:
            draft, is_whole = _on_strand(genome.bases(*source[:3]), source.strand), True
        if pieces and not allele.family:
            found.append(Insertion(row, pieces, draft, is_whole))
    return found


def _group(units: list[Family]) -> list[Family]:
    """Each unit joins the family that has most of its assembled words, and adds all its words to that family."""
    families: list[Family] = []
    holders: dict[int, dict[int, int]] = defaultdict(dict)  # by word, its strand in each family that has it
    for unit in units:
        turned = unit[:MOST_PIECES]
        assembled = _words([_on_strand(piece, strand) for own, strand in turned for piece in own.pieces])
        votes = Counter(
            (number, strand * own)
            for word, own in assembled.items()
            for number, strand in holders.get(word, {}).items()
        )
        (number, strand), count = votes.most_common(1)[0] if votes else ((0, 1), 0)
        if count < max(LEAST_WORDS, LEAST_SHARE * len(assembled)):
            number, strand = len(families), 1
            families.append([])
        families[number] += [(own, strand * own_strand) for own, own_strand in unit]
        for word, own in (_words([_on_strand(own.draft, way) for own, way in turned]) | assembled).items():
            holders[word].setdefault(number, strand * own)
    return families


def _on_strand(sequence: bytes, strand: int) -> bytes:
    return sequence if strand > 0 else reverse_complement(sequence)


def _consensus(family: Family) -> bytes:
    """The draft that has most of the members' words, polished by the members."""
    members = sorted(family, key=lambda member: -len(member[0].draft))
    members = members[:: -(-len(members) // MOST_PIECES)]
    pieces = [_on_strand(piece, strand) for own, strand in members for piece in own.pieces]
    words = [_words([own.draft, *own.pieces]) for own, _ in members]
    holders = Counter(word for own in words for word in own)
    # Sequence that no other member has is most likely its source's surroundings.
    merits = [
        sum((holders[word] - 1) ** 0.5 - 0.5 for word in own) * (1.3 if member.is_whole else 1)
        for own, (member, _) in zip(words, members, strict=True)
    ]
    best, strand = members[int(np.argmax(merits))]
    draft = _on_strand(best.draft, strand)
    return majority_consensus(draft, [draft, *pieces], whole=False)


def build_families(sites: list[Call], genome: Genome) -> tuple[list[Call], list[Entry]]:
    """The sites with their families and strands, and the library. The commonest family is the first."""
    units = [[(own, 1)] for own in sorted(_insertions(sites, genome), key=lambda own: -len(own.draft))]
    # A second pass joins the families that were founded before the insertion that links them was met.
    for _ in range(2):
        units = sorted(_group(units), key=lambda family: -len(family))
    named, library = list(sites), []
    for number, family in enumerate(units, 1):
        # Tails say which way round an element is.
        way = -1 if sum(strand * sites[own.row].allele.strand for own, strand in family) < 0 else 1
        library.append(Entry(f"family_{number}", _on_strand(_consensus(family), way)))
        for own, strand in family:
            allele = replace(sites[own.row].allele, family=library[-1].name, strand=strand * way)
            named[own.row] = replace(sites[own.row], allele=allele)
    return named, library
