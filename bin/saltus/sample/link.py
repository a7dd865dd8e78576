"""From a sample's alignments to its evidence: all the work that needs the whole genome at once."""

from pathlib import Path

from saltus.evidence.genome import Genome
from saltus.evidence.links import find_links, link_reach
from saltus.evidence.pieces import describe_pieces
from saltus.evidence.scan import scan
from saltus.evidence.store import Evidence, write_links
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
        links = describe_pieces(evidence, link_reach(find_links(evidence.signals()), evidence.summary), threads)
        if free:
            stacks = stack_clips(links, stable_links(links, free), free)
            links = realign_clips(links, stacks, Genome(reference, evidence.axis), work, threads)
    write_links(folder, links)
    return Evidence(folder)
