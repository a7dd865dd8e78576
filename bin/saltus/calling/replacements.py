"""Stretches of the reference in whose place the sample has other sequence, so that no read joins their flanks."""

from dataclasses import dataclass

import numpy as np

from saltus.calling.copies import SHORTEST_COPY
from saltus.calling.deletions import LONGEST_DELETION, SURE_MAPQ
from saltus.evidence.links import SLACK
from saltus.evidence.store import Summary
from saltus.evidence.tables import LEFT, RIGHT, Links
from saltus.table import Array, OnAxis, Table

LEAST_CLIPS = 3
LEAST_CLIP_SHARE = 0.25  # of the sample's depth; a homozygous junction clips about three times as many reads


@dataclass(frozen=True)
class Replacements(Table):
    start: OnAxis
    end: OnAxis
    left_clips: Array  # reads of the left flank that break off at `start`
    right_clips: Array


def find_replacements(links: Links, summary: Summary) -> Replacements:
    """From where the left flank breaks off to where the right one sets in, with no other break between."""
    clips = links[links.is_clip & (links.mapq >= SURE_MAPQ)]
    breaks, counts = np.unique(clips.junction << 1 | clips.side, return_counts=True)
    deep = counts >= max(LEAST_CLIPS, LEAST_CLIP_SHARE * summary.depth)
    place, side, counts = breaks[deep] >> 1, breaks[deep] & 1, counts[deep]

    # An insertion, an inversion and a copy's end break the reads of both sides at one place.
    alone = np.ones(len(place), bool)
    for one, other in ((LEFT, RIGHT), (RIGHT, LEFT)):
        this, opposite = place[side == one], place[side == other]
        alone[side == one] = np.searchsorted(opposite, this - SLACK) == np.searchsorted(opposite, this + SLACK, "right")
    place, side, counts = place[alone], side[alone], counts[alone]

    length = np.diff(place)
    facing = (side[:-1] == LEFT) & (side[1:] == RIGHT)
    left = np.flatnonzero(facing & (length >= SHORTEST_COPY) & (length <= LONGEST_DELETION))
    return Replacements(place[left], place[left + 1], counts[left], counts[left + 1])
