"""Reference copies that the sample may lack: finding them, and their evidence features."""

import numpy as np

from saltus.calling.copies import SHORTEST_COPY
from saltus.calling.flanks import FLANK, Flanks, by_strength, genotype_odds, prefixed
from saltus.dna import BASES, WORD
from saltus.evidence.genome import Genome
from saltus.evidence.links import LEFT, RIGHT
from saltus.evidence.store import Evidence, Summary
from saltus.table import Array, Groups, Table, between, ratio

TOLERANCE = 100  # between an annotated end and the true junction
CLIP_BASES = 12
ODD_INSERT = 3.5  # in standard deviations


def find_absences(links: Table, sites: Table, summary: Summary, genome: Genome) -> Table:
    """Elements with a pair or a clipped read that joins their two flanks, with the junctions that such reads show."""
    site, row = between(links.junction, sites.start - summary.longest_insert, sites.start + TOLERANCE)
    near = links[row]
    facing = ~near.is_clip & (near.side == LEFT) & ~near.flip & (near.target >= sites.end[site] - TOLERANCE)
    healed = near.target + near.target_span - near.start - (sites.end - sites.start)[site]
    bridges = Groups(site, len(sites)).sum(facing & (healed <= summary.longest_insert + TOLERANCE))

    jumps = find_jumps(sites, links, genome)
    groups = Groups(jumps.site, len(sites))
    length, _ = groups.vote(jumps.end - jumps.start, np.ones(len(jumps)))
    agrees = np.abs(jumps.end - jumps.start - length[jumps.site]) <= 3
    start = groups.quantile(jumps.start, agrees, 0)
    exact = start >= 0
    sites = sites.assign(
        copy_start=sites.start,
        copy_end=sites.end,
        start=np.where(exact, start, sites.start),
        end=np.where(exact, start + length, sites.end),
        exact=exact,
        left_jumps=groups.sum(agrees & (jumps.side == LEFT)),
        right_jumps=groups.sum(agrees & (jumps.side == RIGHT)),
        **split_fragments(jumps, agrees, len(sites)),
        strength=bridges + groups.sum(agrees),
    )
    return sites[sites.strength > 0].sort("start", "end")


def find_jumps(sites: Table, links: Table, genome: Genome) -> Table:
    """The deletions implied by clips at one end of a copy that read on at its other end."""
    clips, jumps = links[links.is_clip & (links.piece_end - links.piece_start >= CLIP_BASES)], []
    shifts = np.arange(2 * WORD - 2, 2 * (WORD - CLIP_BASES) - 2, -2, dtype=np.uint32)
    for side, here, there in ((LEFT, sites.start, sites.end), (RIGHT, sites.end, sites.start)):
        own = clips[clips.side == side]
        site, row = between(own.junction, here - TOLERANCE, here + TOLERANCE)
        heads = BASES[own.head[row, None] >> shifts & 3]
        words = np.ascontiguousarray(heads if side == LEFT else heads[:, ::-1]).view(f"S{CLIP_BASES}").ravel()
        clipped, which = np.unique(site, return_inverse=True)
        firsts = there[clipped] - TOLERANCE - CLIP_BASES
        flanks = genome.fetch(firsts, there[clipped] + TOLERANCE + CLIP_BASES)
        columns = (site, own.junction[row], own.fragment[row], own.faces_junction[row], words, which, firsts[which])
        for number, junction, fragment, faces, word, flank, first in zip(
            *(column.tolist() for column in columns), strict=True
        ):
            if (at := flanks[flank].find(word)) >= 0 and at == flanks[flank].rfind(word):
                landing = first + at
                start, end = (junction, landing) if side == LEFT else (landing + CLIP_BASES, junction)
                if end - start >= SHORTEST_COPY // 2:
                    jumps.append((number, side, start, end, fragment, faces))
    return Table.from_rows(
        jumps, site=np.int64, side=np.int8, start=np.int64, end=np.int64, fragment=np.int64, faces_junction=bool
    )


def split_fragments(jumps: Table, agrees: Array, sites: int) -> dict[str, Array]:
    """Fragments with a clip at the junction, and those that also bridge it as a pair: their clipped read faces it."""
    groups = Groups(jumps.site, sites)
    return {
        "split": groups.distinct(jumps.fragment, agrees),
        "split_bridges": groups.distinct(jumps.fragment, agrees & jumps.faces_junction),
    }


def count_fragments(sites: Table, bridges: Array, flanks: Flanks) -> tuple[Array, Array, Array]:
    """Each site's supporting pairs beyond its `split` fragments, its opposing fragments, and which reads oppose."""
    reads = flanks.reads
    short = sites.length < 4 * flanks.summary.insert_sd  # pairs cannot tell whether such a copy is there
    first, last = np.where(reads.tlen < 0, [reads.end + reads.tlen, reads.end], [reads.start, reads.start + reads.tlen])
    unsure = short[reads.site] | ((first < sites.start[reads.site]) & (last > sites.end[reads.site]))
    inward = np.minimum(sites.uncertainty + 10, sites.length // 3)
    left, right = (flanks.unbroken(edge, edge, unsure) for edge in (sites.start + inward, sites.end - inward))
    opposing = np.ceil((flanks.groups.sum(left) + flanks.groups.sum(right)) / 2)
    return np.maximum(bridges - sites.split_bridges, 0) * ~short, opposing, left | right


def absence_features(
    sites: Table, near: Table, flanks: Flanks, evidence: Evidence
) -> tuple[dict[str, Array], dict[str, Array]]:
    """The description that the VCF needs, and the features."""
    summary = evidence.summary
    length = sites.end - sites.start
    links = Groups(near.site, len(sites))
    sides = []
    for side, edge, outward, jumps in (
        (LEFT, sites.start, -1, sites.left_jumps),
        (RIGHT, sites.end, 1, sites.right_jumps),
    ):
        offset = (near.junction - edge[near.site]) * outward
        clip = near.is_clip & (near.side == side)
        stacked = clip & (np.abs(offset) <= TOLERANCE // 2)
        _, stack = Groups(near.site[stacked], len(sites)).vote(near.junction[stacked], np.ones(stacked.sum()))
        outside = flanks.stretch(*np.sort([edge + outward * 20, edge + outward * FLANK], axis=0))
        inside = flanks.stretch(
            *np.sort([edge - outward * 25, edge - outward * np.minimum(length // 2, FLANK)], axis=0)
        )
        away = ~near.is_clip & (near.side == side) & (offset > -20) & (offset < summary.insert_size)
        sides.append(
            {"jumps": jumps, "clip_stack": stack, "clips": links.sum(stacked), "discordant": links.sum(away)}
            | {"inside_by_outside": ratio(inside["depth"], outside["depth"])}
            | prefixed("outside", outside)
            | prefixed("inside", inside)
            | prefixed("crossing", flanks.crossing(edge - outward * 15, edge - outward * 15))
        )
    left, right = sides
    bridges = find_bridges(sites, flanks, summary)
    jumps = sites.left_jumps + sites.right_jumps
    supporting = bridges["pairs"] + jumps
    crossing = {
        name: (left[f"crossing_{name}"] + right[f"crossing_{name}"]) / 2 for name in ("clean_pairs", "clean_reads")
    }
    outside_depth = (left["outside_depth"] + right["outside_depth"]) / 2
    offsets = np.sort([np.abs(sites.start - sites.copy_start), np.abs(sites.end - sites.copy_end)], axis=0)
    features = by_strength(left, right, left["crossing_clean_pairs"] >= right["crossing_clean_pairs"]) | {
        "length": length,
        "exact": sites.exact,
        "least_end_offset": offsets[0],
        "most_end_offset": offsets[1],
        "jumps": jumps,
        "supporting": supporting,
        "support_by_flank": ratio(supporting, summary.fragments_per_junction(outside_depth)),
        "depth_by_flank": ratio(evidence.depth(sites.start + length // 4, sites.end - length // 4), outside_depth),
        **prefixed("bridge", bridges),
        **prefixed("by_pairs", genotype_odds(supporting, crossing["clean_pairs"], 0.5)),
        **prefixed("by_reads", genotype_odds(jumps, crossing["clean_reads"], 0.45)),
    }
    sites = sites.assign(length=length, uncertainty=np.where(sites.exact, 0, TOLERANCE))
    pairs, opposing, _ = count_fragments(sites, bridges["pairs"], flanks)
    description = {
        "strand": sites.strand,
        "te_start": np.zeros(len(sites)),
        "te_end": np.zeros(len(sites)),
        "length": length,
        "tsd": np.zeros(len(sites)),
        "uncertainty": sites.uncertainty,
        "supporting": sites.split + pairs,
        "opposing": opposing,
        "split_reads": sites.split,
    }
    return description, features


def find_bridges(sites: Table, flanks: Flanks, summary: Summary) -> dict[str, Array]:
    """Pairs with a read in each flank, whose size is ordinary only if the copy is gone."""
    reads, groups = flanks.reads, flanks.groups
    start, end = sites.start[reads.site], sites.end[reads.site]
    mate_end = reads.start + reads.tlen
    around = flanks.leads_pair & (reads.start <= start - 20) & (reads.end <= start + 30) & (mate_end >= end + 20)
    with_copy = (reads.tlen - summary.insert_size) / summary.insert_sd
    without_copy = with_copy - (end - start) / summary.insert_sd
    bridging = around & (np.abs(without_copy) < np.minimum(np.abs(with_copy), ODD_INSERT + 1))
    return {
        "pairs": groups.sum(bridging),
        "sure_pairs": groups.sum(bridging & (with_copy > ODD_INSERT) & (reads.mapq >= 20)),
        "size": groups.mean(without_copy, bridging, 0),
        "mapq": groups.mean(reads.mapq, bridging),
        "mismatches": groups.mean(flanks.mismatch_rate, bridging),
        "left_gap": groups.min(start - reads.end, bridging, 1000),
        "right_gap": groups.min(mate_end - summary.read_length - end, bridging, 1000),
        "misfits": groups.sum(around & ~bridging),
    }
