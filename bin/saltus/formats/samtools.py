"""pysam's samtools as a process of its own, so that it can stand in a pipe."""

import sys

_SCRIPT = """
import sys, pysam.samtools
try:
    getattr(pysam.samtools, sys.argv[1])(*sys.argv[2:], catch_stdout=False)
except pysam.SamtoolsError as error:
    sys.exit(error.value)
"""


def samtools(*arguments: object) -> list[str]:
    return [sys.executable, "-c", _SCRIPT, *map(str, arguments)]
