"""From a sample's alignments to its evidence: all the work that needs the whole genome at once."""

from pathlib import Path

import numpy as np

from saltus.evidence.gaps import find_gaps, gaps_entered
from saltus.evidence.genome import Genome
from saltus.evidence.links import find_links, link_reach
from saltus.evidence.pieces import describe_pieces
from saltus.evidence.remarks import remark_on_reads
from saltus.evidence.scan import scan
from saltus.evidence.store import Evidence, write_links, write_remarks
from saltus.files import scratch
from saltus.free.clips import realign_clips, stack_clips
from saltus.free.discover import stable_links
from saltus.library.reference import Reference
from saltus.progress import log
from saltus.sample.fit import check_fit
from saltus.settings import FreeSettings


def collect_evidence(
    lanes: list[Path], reference: Path, sample: str | None, folder: Path, threads: int, free: FreeSettings | None
) -> Evidence:
    """If `reference` is the genome of a complete reference folder, its library and copies are checked too."""
    with scratch(folder) as work:
        scan(lanes, reference, sample, folder, work, threads, free)
        evidence = Evidence(folder)
        summary, genome = evidence.summary, Genome(reference, evidence.axis)
        links = describe_pieces(evidence, link_reach(find_links(evidence.signals()), summary), threads)
        gaps = find_gaps(genome)
        entered = gaps_entered(links, gaps)
        annotated = Reference(reference.parent) if (reference.parent / "tes.bed").exists() else None
        remarks = remark_on_reads(summary) + check_fit(links, entered, gaps, genome, annotated)
        for remark in remarks:
            log.warning("Warning: %s: %s", summary.sample, remark)
        if (entered >= 0).any():
            # Whole fragments go, since an aligner puts what lies in a gap at any other copy of it.
            links = links[~np.isin(links.fragment, links.fragment[entered >= 0])]
        if free:
            stacks = stack_clips(links, stable_links(links, free), free)
            links = realign_clips(links, stacks, genome, work, threads)
    write_links(folder, links)
    write_remarks(folder, remarks)
    return Evidence(folder)
