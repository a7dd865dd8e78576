"""From FASTQ to a sorted BAM with duplicates marked."""
