"""What makes a sample's calls weaker without making them wrong. Users read it on the console and in the report."""

from saltus.evidence.check import sample_names
from saltus.evidence.store import Summary

LEAST_DEPTH = 8
SHORTEST_READ = 50
LEAST_INSERT = 1.3  # read lengths
MOST_UNMAPPED, MOST_DUPLICATES, MOST_DISCORDANT, MOST_MISMATCHES = 0.2, 0.3, 0.15, 0.03
# A local aligner clips about as many reads as it leaves discordant.
LEAST_UNFITTING, LEAST_CLIPPED_SHARE = 20, 0.02


def remark_on_reads(summary: Summary) -> list[str]:
    counts, names = summary.counts, sample_names(summary.read_groups)
    unmapped, duplicates, discordant = (
        counts[name] / counts["records"] for name in ("unmapped", "duplicates", "discordant")
    )
    paired = counts["paired"] > counts["records"] / 2
    unfitting = max(counts["discordant"], counts["unmapped"])
    checks = [
        (
            summary.depth < LEAST_DEPTH,
            f"The depth is {summary.depth:.1f}x. Under {LEAST_DEPTH}x, many heterozygous insertions are missed.",
        ),
        (not paired, "The reads are single-end. Only clipped reads show insertions, so fewer are found."),
        (
            summary.read_length < SHORTEST_READ,
            f"Most reads have {summary.read_length} bases or fewer. Under {SHORTEST_READ}, few show a junction, so "
            "fewer insertions are found and their places are less exact.",
        ),
        (
            paired and summary.insert_size < LEAST_INSERT * summary.read_length,
            "The mates overlap. Few pairs reach into an insertion, so fewer are found.",
        ),
        (
            unfitting >= LEAST_UNFITTING and counts["clipped"] < LEAST_CLIPPED_SHARE * unfitting,
            "Hardly any read is clipped, as after end-to-end alignment, which is bowtie2's default. Junctions are not "
            "seen, so fewer events are found, and their places and genotypes are less sure. Align with bwa mem or "
            "bowtie2 --local, or give the pipeline the FASTQ files.",
        ),
        (unmapped > MOST_UNMAPPED, f"{unmapped:.0%} of the reads are unmapped. Check for contamination."),
        (not duplicates, "No read is marked as a duplicate. If the library is not PCR-free, mark them."),
        (
            duplicates > MOST_DUPLICATES,
            f"{duplicates:.0%} of the reads are duplicates. The library is of low complexity.",
        ),
        (discordant > MOST_DISCORDANT, f"{discordant:.0%} of the reads are discordant. Chimeras can make false calls."),
        (
            summary.mismatch_rate > MOST_MISMATCHES,
            f"{summary.mismatch_rate:.1%} of the bases differ from the reference. Check the species.",
        ),
        (len(names) > 1, f"The reads of {', '.join(names)} are taken as one sample. Check that they belong together."),
    ]
    return [line for applies, line in checks if applies]
