"""What each inserted allele is: its junctions, its sequence, its length, and how sure those are."""
