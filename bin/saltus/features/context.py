"""Features of the reference around each candidate. They need all of the genome's candidates, so they come last."""

from collections import defaultdict

import numpy as np

from saltus.dna import reverse_complement, tandem_mask
from saltus.evidence.genome import Genome
from saltus.features.tables import AxisPlaces, ContigPlaces, FeatureTable, Measures
from saltus.table import Array

CONTEXT = 30  # bases on each side
LONGEST_UNIT, SHORTEST_MICROSATELLITE = 6, 12
TWIN_BASES = 40  # that the contexts of two sites share if they are copies of one place


def with_context(table: FeatureTable[AxisPlaces], families: list[str], genome: Genome) -> FeatureTable[ContigPlaces]:
    """The table also leaves the axis and the family numbers for names."""
    places, axis = table.places, genome.axis
    contexts = genome.fetch(places.start - CONTEXT, places.start + CONTEXT)
    contig, start = axis.locate(places.start)
    before = np.where(start > 0, CONTEXT - 1, CONTEXT)  # VCF takes a contig's first base where none is before it
    duplications = genome.fetch(places.start, places.start + table.details.tsd)
    located = ContigPlaces(
        contig=np.array(axis.names, object)[contig],
        start=start,
        end=np.clip(places.end - axis.origins[contig], start, axis.lengths[contig]),
        family=np.array(families, object)[places.family],
        base=np.array([chr(context[at]) for context, at in zip(contexts, before, strict=True)], object),
        tsd_sequence=np.array([bases.decode() for bases in duplications], object),
    )
    features = table.features.with_more(_twins(contexts, table.details.strength) | _microsatellites(contexts))
    return FeatureTable(located, table.details, features)


def _microsatellites(contexts: list[bytes]) -> Measures:
    bases = np.frombuffer(b"".join(contexts), np.uint8)
    is_repetitive = tandem_mask(bases, LONGEST_UNIT, SHORTEST_MICROSATELLITE) & (bases != ord("N"))
    return {"tandem_share": is_repetitive.reshape(-1, 2 * CONTEXT).mean(axis=1, dtype=np.float32)}


def _twins(contexts: list[bytes], strength: Array) -> Measures:
    """Reads of one event in a duplicated region are spread over all its copies, and leave a candidate at each."""
    sites_with: dict[bytes, set[int]] = defaultdict(set)
    for site, context in enumerate(contexts):
        if b"N" in context:
            continue
        # Either strand, and a few offsets, since the site starts at the other junction on the reverse strand.
        turned, last = reverse_complement(context), len(context) - TWIN_BASES
        for at in range(last + 1):
            sites_with[min(context[at : at + TWIN_BASES], turned[last - at : last - at + TWIN_BASES])].add(site)
    count, strongest = np.zeros(len(contexts), np.float32), np.zeros(len(contexts), np.float32)
    for twins in {frozenset(sites) for sites in sites_with.values() if len(sites) > 1}:
        ranked = sorted(twins, key=lambda site: (-strength[site], site))
        best_other = [ranked[1], *[ranked[0]] * (len(ranked) - 1)]
        count[ranked] = np.maximum(count[ranked], len(ranked) - 1)
        strongest[ranked] = np.maximum(strongest[ranked], strength[best_other] / strength[ranked])
    return {"twins": count, "twin_strength": strongest}
