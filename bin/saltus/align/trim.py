"""Trimming, as `cutadapt --quality-cutoff=10 --overlap=8` does it.

cutadapt's functions run in our workers. As a program with workers of its own, it waits for ever if one is killed.
"""

from cutadapt.adapters import BackAdapter, MultipleAdapters
from cutadapt.qualtrim import quality_trim_index
from dnaio import SequenceRecord

ADAPTERS = ("AGATCGGAAGAGC", "CTGTCTCTTATACACATCT")  # TruSeq and Nextera
LEAST_OVERLAP = 8
QUALITY_CUTOFF = 10

_adapters = MultipleAdapters([BackAdapter(adapter, min_overlap=LEAST_OVERLAP) for adapter in ADAPTERS])


def trimmed(read: SequenceRecord) -> SequenceRecord:
    _, end = quality_trim_index(read.qualities or "", 0, QUALITY_CUTOFF)
    if end < len(read):
        read = read[:end]
    adapter = _adapters.match_to(read.sequence)
    return adapter.trimmed(read) if adapter else read
