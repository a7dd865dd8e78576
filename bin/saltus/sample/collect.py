"""From a sample's alignments to its evidence: all the work that needs the whole genome at once."""

from pathlib import Path

from saltus.evidence.gaps import find_gaps, without_gap_links
from saltus.evidence.genome import Genome
from saltus.evidence.links import find_links
from saltus.evidence.pieces import with_bases
from saltus.evidence.scan import scan
from saltus.evidence.store import Evidence, write_gaps, write_links
from saltus.files import scratch
from saltus.free.clips import realign_clips, stack_clips
from saltus.free.discover import stable_links
from saltus.settings import FreeSettings


def collect_evidence(
    lanes: list[Path], reference: Path, sample: str | None, folder: Path, threads: int, free: FreeSettings | None
) -> Evidence:
    with scratch(folder) as work:
        scan(lanes, reference, sample, folder, work, threads, free)
        evidence = Evidence(folder)
        genome = Genome(reference, evidence.axis)
        gaps = find_gaps(genome)
        links = with_bases(evidence, find_links(evidence.signals(), evidence.summary), threads)
        links, gap_clips = without_gap_links(links, gaps)
        if free:
            stacks = stack_clips(links, stable_links(links, free), free)
            links = realign_clips(links, stacks, genome, work, threads)
    write_links(folder, links)
    write_gaps(folder, gaps, gap_clips)
    return Evidence(folder)
