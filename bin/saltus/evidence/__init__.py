"""One scan of the alignments, and the evidence that it leaves."""
