"""pysam's samtools as a process of its own, so that it can stand in a pipe."""

import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from saltus.errors import ProgramError

_SCRIPT = """
import sys, pysam.samtools
try:
    getattr(pysam.samtools, sys.argv[1])(*sys.argv[2:], catch_stdout=False)
except pysam.SamtoolsError as error:
    sys.exit(error.value.partition("stderr=")[2].strip() or 1)
"""
SECONDS_TO_END = 1  # a process's pipes close a moment before its status is known


def samtools(*arguments: object) -> list[str]:
    return [sys.executable, "-c", _SCRIPT, *map(str, arguments)]


def program_name(command: list[str]) -> str:
    return f"samtools {command[3]}" if _SCRIPT in command else str(command[0])


def run_samtools(*arguments: object) -> None:
    with running_samtools(*arguments):
        pass


@contextmanager
def running_samtools(
    *arguments: object, stdin: int | None = None, stdout: int | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """Raises ProgramError if samtools fails, also in place of the error that its end causes in the block."""
    with tempfile.TemporaryFile() as messages:
        process = subprocess.Popen(samtools(*arguments), stdin=stdin, stdout=stdout, stderr=messages)

        def failure() -> ProgramError:
            messages.seek(0)
            complaint = messages.read().decode(errors="replace").strip()
            return ProgramError(f"samtools {arguments[0]}", process.returncode, complaint)

        try:
            yield process
            process.communicate()
        except Exception as error:
            with suppress(subprocess.TimeoutExpired):
                process.wait(None if isinstance(error, BrokenPipeError) else SECONDS_TO_END)
            if process.returncode not in (None, 0, -signal.SIGPIPE):
                raise failure() from error
            raise
        finally:
            process.kill()
            with suppress(BrokenPipeError), process:  # closes the pipes
                pass
            process.wait()
        if process.returncode:
            raise failure()
