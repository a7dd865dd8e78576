"""Training samples at several depths, from inbred lines: each alone, and two mixed into a heterozygote."""

import subprocess
from pathlib import Path

from saltus.formats.samtools import samtools
from saltus.formats.truth import Event, Truth
from saltus.truth.evaluate import SITE_WINDOW, Site, neighbours, one_to_one

Line = tuple[list[Path], float]  # alignments and their depth


def mixed_truth(one: list[Truth], other: list[Truth]) -> list[Truth]:
    """An event that both lines have is homozygous. Where either line is unknown, so is the mix."""
    unsure = [event for event in one + other if event.kind == Event.unsure]
    events = []
    for kind in sorted({event.kind for event in one + other} - {Event.unsure}):
        first, second = ([event for event in truth if event.kind == kind] for truth in (one, other))
        shared = one_to_one(neighbours(_sites(first), second, SITE_WINDOW // 2, by_ends=kind != Event.insertion))
        both, twins = set(shared.site.tolist()), set(shared.event.tolist())
        events += [event._replace(genotype=1 + (row in both)) for row, event in enumerate(first)]
        events += [event._replace(genotype=1) for row, event in enumerate(second) if row not in twins]
    doubted = set(neighbours(_sites(events), unsure, 0).site.tolist())
    return sorted([e._replace(kind=Event.unsure) if row in doubted else e for row, e in enumerate(events)] + unsure)


def _sites(events: list[Truth]) -> list[Site]:
    return [Site(*event[:3], event.family, event.genotype) for event in events]


def subsample(lines: list[Line], depth: float, reference: Path, folder: Path) -> list[Path]:
    """Lanes in which each line has an equal part of `depth`, or of as much as the shallower one allows."""
    each = min(depth / len(lines), *(line_depth for _, line_depth in lines))
    lanes: list[Path] = []
    for alignments, line_depth in lines:
        for path in alignments:
            lanes.append(folder / f"{len(lanes)}.bam")
            # Without read groups the lanes get one each, which keeps their read names apart.
            options = [
                "-1",
                "-x",
                "RG",
                "--subsample",
                each / line_depth,
                "--subsample-seed",
                round(depth),
                "-T",
                reference,
            ]
            subprocess.run(samtools("view", *options, "-o", lanes[-1], path), check=True)
    return lanes
