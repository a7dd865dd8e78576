"""Finding protein domains in DNA, on either strand and across frameshifts.

A few broad profiles, the locators, find the domains and align them. Lineages are told apart afterwards, from those
alignments, which costs far less than a search with every lineage's profile.
"""

import string
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from pyhmmer import easel, plan7

from saltus.classify.batch import AMINO_ACIDS, STOP, Batch
from saltus.table import Array

AMINO = easel.Alphabet.amino()
type Peptides = "easel.DigitalSequenceBlock[Any]"
CORE_DOMAINS = ("GAG", "AP", "RT", "RH", "INT")
OPEN_STRETCH, MARGIN = 45, 30  # codons: what is searched is each stretch without a stop, and a little beyond
LEAST_PIECE_BITS, LEAST_BITS, LEAST_COVER = 12, 25, 0.2
LONGEST_BREAK = 300  # bases between two pieces of a domain, beyond what the profile's columns between them need
_AS_DIGITS = np.array([AMINO.symbols.index(residue) for residue in AMINO_ACIDS.replace("*", "X")], np.uint8)
_AS_RESIDUES = bytes(AMINO_ACIDS.index(chr(byte)) if chr(byte) in AMINO_ACIDS[:STOP] else STOP for byte in range(256))


class Locator(NamedTuple):
    path: str  # the superfamily
    domain: str
    profile: plan7.HMM


class Domain(NamedTuple):
    """[start, end) is on the sequence as given. `residues` has one for each of the locator's columns, or STOP."""

    locator: int
    strand: int
    start: int
    end: int
    bits: float
    first_column: int
    last_column: int
    residues: Array
    pieces: int = 1


def as_peptides(texts: Sequence[str]) -> Peptides:
    """Named by their numbers."""
    letters = ["".join(letter if letter in AMINO_ACIDS[:STOP] else "X" for letter in text.upper()) for text in texts]
    return easel.DigitalSequenceBlock(
        AMINO, [easel.TextSequence(name=str(n), sequence=text).digitize(AMINO) for n, text in enumerate(letters)]
    )


def search(locators: list[Locator], peptides: Peptides) -> list[tuple[int, int, plan7.Domain]]:
    """The peptide, locator and alignment of each hit."""
    # Fixed thresholds keep a peptide's result the same whatever else is searched with it.
    pipeline = plan7.Pipeline(AMINO, T=LEAST_PIECE_BITS, domT=LEAST_PIECE_BITS, F1=0.005, F2=2e-4, F3=2e-5)
    found = []
    for number, locator in enumerate(locators):
        for hit in pipeline.search_hmm(locator.profile, peptides):
            found += [(int(hit.name), number, domain) for domain in hit.domains.reported]
        pipeline.clear()
    return found


def aligned_residues(alignment: plan7.Alignment) -> Array:
    residues = np.full(alignment.hmm_length, STOP, np.uint8)
    matched = alignment.target_sequence.encode().translate(_AS_RESIDUES, string.ascii_lowercase.encode())
    residues[alignment.hmm_from - 1 : alignment.hmm_to] = np.frombuffer(matched, np.uint8)
    return residues


def find_domains(locators: list[Locator], sequences: Sequence[bytes]) -> list[list[Domain]]:
    """For each sequence, in the order of their starts."""
    batch = Batch(sequences)
    peptides = easel.DigitalSequenceBlock(AMINO)
    origins: list[tuple[int, int, int]] = []
    for sign, strand in ((1, batch), (-1, batch.reverse)):
        digits = _AS_DIGITS[strand.residues]
        for first, stop, owner in _open_stretches(strand):
            codes = easel.VectorU8(digits[first:stop:3].copy())
            peptides.append(easel.DigitalSequence(AMINO, name=str(len(origins)), sequence=codes))
            origins.append((owner, sign, first - int(strand.starts[owner])))
    pieces: list[list[Domain]] = [[] for _ in sequences]
    for peptide, locator, hit in search(locators, peptides):
        (owner, sign, offset), on = origins[peptide], hit.alignment
        start, end = offset + 3 * on.target_from - 3, offset + 3 * on.target_to
        pieces[owner].append(Domain(locator, sign, start, end, hit.score, on.hmm_from, on.hmm_to, aligned_residues(on)))
    return [
        _best_cover(_chained(its_pieces, len(sequence))) for its_pieces, sequence in zip(pieces, sequences, strict=True)
    ]


def _open_stretches(strand: Batch) -> list[tuple[int, int, int]]:
    """The first base, the end and the sequence of each stretch of a frame that may code."""
    stretches: list[tuple[int, int, int]] = []
    for frame in range(3):
        edges = np.diff(strand.open_frames[frame::3] >= OPEN_STRETCH, prepend=False, append=False)
        first, stop = 3 * np.flatnonzero(edges).reshape(-1, 2).T + frame
        owner = strand.owner[first]
        before, after = first - strand.starts[owner], (strand.starts + strand.lengths)[owner] - stop
        first, stop = first - 3 * np.minimum(before // 3, MARGIN), stop + 3 * np.minimum(after // 3, MARGIN)
        opens = np.ones(len(first), bool)
        opens[1:] = first[1:] > stop[:-1]
        stretches += zip(first[opens].tolist(), stop[np.roll(opens, -1)].tolist(), owner[opens].tolist(), strict=True)
    return stretches


def _chained(pieces: list[Domain], length: int) -> list[Domain]:
    """Join the pieces that frameshifts leave, and put their places on the forward strand."""
    chains: list[Domain] = []
    for piece in sorted(pieces, key=lambda piece: piece[:4]):
        if chains and _continues(last := chains[-1], piece):
            weaker, stronger = sorted((last, piece), key=lambda part: part.bits)
            chains[-1] = last._replace(
                end=piece.end,
                bits=last.bits + piece.bits,
                last_column=piece.last_column,
                residues=np.where(stronger.residues == STOP, weaker.residues, stronger.residues),
                pieces=last.pieces + 1,
            )
        else:
            chains.append(piece)
    return [
        chain if chain.strand > 0 else chain._replace(start=length - chain.end, end=length - chain.start)
        for chain in chains
        if chain.bits >= LEAST_BITS and (chain.residues < STOP).mean() >= LEAST_COVER
    ]


def _continues(last: Domain, piece: Domain) -> bool:
    skipped = piece.first_column - last.last_column
    onward = piece.first_column > last.first_column and piece.last_column > last.last_column and piece.end > last.end
    return last[:2] == piece[:2] and onward and abs(piece.start - last.end - 3 * skipped) <= LONGEST_BREAK


def _best_cover(domains: list[Domain]) -> list[Domain]:
    """Locators of related superfamilies find the same stretch, and the best one keeps it."""
    kept: list[Domain] = []
    for domain in sorted(domains, key=lambda domain: -domain.bits):
        if all(min(domain.end, d.end) - max(domain.start, d.start) < (domain.end - domain.start) / 2 for d in kept):
            kept.append(domain)
    return sorted(kept, key=lambda domain: domain.start)
