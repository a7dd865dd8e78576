"""A sample's truth from its own long-read assembly, which is TEforest's central idea."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import minibwa
import numpy as np

from saltus.align.aligner import load_index
from saltus.dna import NORMALIZE, reverse_complement
from saltus.errors import InputError
from saltus.formats.fasta import read_fasta
from saltus.formats.truth import Event, Truth
from saltus.library.matcher import Matcher
from saltus.library.reference import Reference
from saltus.parallel import forked_map
from saltus.progress import Progress

WINDOW, OVERHANG = 200_000, 40_000  # of the assembly, aligned at a time
SHORTEST_ALIGNMENT, LEAST_MAPQ = 8000, 20
LONGEST_GAP, LONGEST_OVERLAP = 30_000, 1000  # between two parts of one alignment
SHORTEST_VARIANT, SHORTEST_TE = 50, 100
TILE, TILE_OVERLAP = 500, 100  # bases of an insertion that are matched to the library at a time
TE_SHARE, OTHER_SHARE = 0.8, 0.3  # of a variant's bases in the library; between the two it counts neither way
Stretch = tuple[str, int, int]
Variant = tuple[Stretch, bytes]  # what it replaces, and with what


class Alignment(NamedTuple):
    contig: str
    reverse: bool
    start: int
    end: int
    text_start: int  # on the window, turned to the reference's strand
    text_end: int
    cigar: list[tuple[str, int]]


def derive_truth(assembly: Path, index: Path, reference: Reference, threads: int) -> list[Truth]:
    """The assembly is of a haploid or an inbred line, so every event is homozygous.

    Wherever the assembly does not align exactly once, nothing is known, and the truth says so.
    """
    progress = Progress(f"Aligning {assembly.name}", "windows")
    stretches, variants = [], []
    for aligned, found in forked_map(partial(_align, load_index(index)), _windows(assembly), threads):
        stretches += aligned
        variants += found
        progress.advance(1)
    unknown = _not_once(stretches, reference.contigs)
    if sum(event.end - event.start for event in unknown) > 0.9 * sum(reference.contigs.values()):
        raise InputError(
            f"{assembly} aligns exactly once to under a tenth of the reference. Give one haplotype of this species."
        )
    bases = [inserted or reference.fetch(*stretch) for stretch, inserted in variants]
    events = [
        _event(variant, *found) for variant, found in zip(variants, _families(bases, reference.matcher), strict=True)
    ]
    return sorted({*events, *unknown})


def _windows(assembly: Path) -> Iterator[tuple[bytes, int]]:
    """Each with the place where its own part starts."""
    for _, letters in read_fasta(assembly):
        for start in range(0, len(letters), WINDOW):
            yield (
                letters[max(start - OVERHANG, 0) : start + WINDOW + OVERHANG].translate(NORMALIZE),
                min(start, OVERHANG),
            )


def _alignments(index: minibwa.Index, bases: bytes) -> list[Alignment]:
    """Where the sequences hardly differ, minibwa breaks an alignment at each long gap, so the parts are joined."""
    options = minibwa.Opts("lr")
    options.set_paired(False)
    joined: list[Alignment] = []
    for hit in sorted(minibwa.map(index, options, "", bases.decode()), key=lambda hit: hit.ref_start):
        if hit.is_secondary or hit.mapq < LEAST_MAPQ:
            continue
        span = (
            (len(bases) - hit.query_end, len(bases) - hit.query_start)
            if hit.reverse
            else (hit.query_start, hit.query_end)
        )
        part = Alignment(hit.contig or "", hit.reverse, hit.ref_start, hit.ref_end, *span, list(hit.cigar))
        for number, earlier in enumerate(joined):
            if whole := _continued(earlier, part):
                joined[number] = whole
                break
        else:
            joined.append(part)
    return [alignment for alignment in joined if alignment.end - alignment.start >= SHORTEST_ALIGNMENT]


def _continued(first: Alignment, second: Alignment) -> Alignment | None:
    """Both as one, if only an insertion or a deletion parts them."""
    lost, gained = second.start - first.end, second.text_start - first.text_end
    overlap, (operation, size) = max(-lost, -gained, 0), first.cigar[-1]
    if first[:2] != second[:2] or overlap >= min(size, LONGEST_OVERLAP):
        return None
    if min(lost, gained) >= SHORTEST_VARIANT or max(lost, gained) > LONGEST_GAP:
        return None
    seam = [(operation, size - overlap), ("I", gained + overlap), ("D", lost + overlap)]
    return first._replace(end=second.end, text_end=second.text_end, cigar=first.cigar[:-1] + seam + second.cigar)


def _align(index: minibwa.Index, window: tuple[bytes, int]) -> tuple[list[Stretch], list[Variant]]:
    bases, first = window
    stretches, variants = [], []
    for hit in _alignments(index, bases):
        contig, text = hit.contig, reverse_complement(bases) if hit.reverse else bases
        low = len(bases) - first - WINDOW if hit.reverse else first
        operations, sizes = map(np.array, zip(*hit.cigar, strict=True))
        on_text = np.cumsum([hit.text_start, *sizes * (operations != "D")])
        on_contig = np.cumsum([hit.start, *sizes * (operations != "I")])
        start, end = np.interp([low, low + WINDOW], on_text, on_contig).astype(int).tolist()
        stretches.append((contig, start, end))
        in_window = (on_text[:-1] >= low) & (on_text[:-1] < low + WINDOW)
        for at in np.flatnonzero(in_window & np.isin(operations, ["I", "D"]) & (sizes >= SHORTEST_VARIANT)):
            variants.append(((contig, int(on_contig[at]), int(on_contig[at + 1])), text[on_text[at] : on_text[at + 1]]))
        # An alignment that stops inside its window stops at a rearrangement.
        for edge, place in ((on_text[0], hit.start), (on_text[-1], hit.end)):
            stretches += [(contig, max(place - 1, 0), place + 1)] * 2 * bool(low < edge < low + WINDOW)
    return stretches, variants


def _not_once(stretches: list[Stretch], contigs: dict[str, int]) -> list[Truth]:
    steps = {contig: [(0, 0), (length, 0)] for contig, length in contigs.items()}
    for contig, start, end in stretches:
        steps[contig] += [(start, 1), (min(end, contigs[contig]), -1)]
    unknown = []
    for contig, of_contig in steps.items():
        places, changes = np.array(sorted(of_contig)).T
        for at in np.flatnonzero((np.cumsum(changes)[:-1] != 1) & (np.diff(places) > 0)):
            unknown.append(Truth(contig, int(places[at]), int(places[at + 1]), Event.unsure, "."))
    return unknown


def _families(sequences: list[bytes], matcher: Matcher | None) -> list[tuple[str, float]]:
    """For each, the family that matches best, and the share of its bases that any family matches."""
    if matcher is None:
        return [(".", 0.0)] * len(sequences)
    tiles = [
        (row, at)
        for row, sequence in enumerate(sequences)
        for at in range(0, max(len(sequence) - TILE_OVERLAP, 1), TILE - TILE_OVERLAP)
    ]
    covered = [np.zeros(len(sequence), bool) for sequence in sequences]
    scores = np.zeros((len(sequences), len(matcher.families)), np.float32)
    hits = matcher.match([sequences[row][at : at + TILE].decode() for row, at in tiles])
    for hit, tile in enumerate(hits.query.tolist()):
        row, at = tiles[tile]
        covered[row][at + hits.query_start[hit] : at + hits.query_end[hit]] = True
        scores[row, hits.family[hit]] += hits.score[hit]
    return [(matcher.families[best], bases.mean()) for best, bases in zip(scores.argmax(axis=1), covered, strict=True)]


def _event(variant: Variant, family: str, share: float) -> Truth:
    (contig, start, end), inserted = variant
    if share >= TE_SHARE and max(len(inserted), end - start) >= SHORTEST_TE:
        kind = Event.insertion if inserted else Event.absent
    elif inserted:
        kind, family = Event.dispersed if share < OTHER_SHARE and len(inserted) >= SHORTEST_TE else Event.unsure, "."
    else:
        kind, family = Event.decoy_deletion, "."
    return Truth(contig, start, end, kind, family, length=len(inserted), genotype=2)
