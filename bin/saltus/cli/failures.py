"""What the user is told when a run fails, and the exit status. conf/base.config lists those that are retried."""

import errno
import signal
import subprocess
import traceback
from concurrent.futures import BrokenExecutor
from typing import NamedTuple

from saltus.errors import OUT_OF_ROOM, InputError, ProgramError, caused_by
from saltus.formats.samtools import program_name

KILLED = 128 + signal.SIGKILL
MORE_MEMORY = "Give the run more memory, or fewer threads."
REMEDIES = {
    errno.ENOSPC: "The disk is full. Make room, or choose a folder whose disk has room.",
    errno.EDQUOT: "Your quota is used up. Make room, or choose a folder whose disk has room.",
    errno.EFBIG: "Raise the limit on a file's size (ulimit -f), or choose a folder whose disk has room for it.",
    errno.EACCES: "Check the permissions.",
    errno.EROFS: "Choose a folder that can be written to.",
    errno.EMFILE: "Raise the limit on open files (ulimit -n).",
}
# How samtools and Python say that an allocation failed.
OUT_OF_MEMORY = ("allocate memory", "out of memory", "memoryerror")


class Failure(NamedTuple):
    message: str
    status: int = 1


def explain(error: Exception) -> Failure | None:
    """None for a fault in Saltus, which keeps its traceback."""
    if isinstance(error, InputError):
        return Failure(str(error))
    if isinstance(error, BrokenExecutor):
        cause = str(error).rstrip(".")
        return Failure(f"A process was killed, most likely for want of memory ({cause}). {MORE_MEMORY}", KILLED)
    if isinstance(error, subprocess.CalledProcessError):
        error = ProgramError(program_name(error.cmd), error.returncode, "")
    if isinstance(error, ProgramError):
        return _of_program(error)
    if isinstance(error, MemoryError) or caused_by(error, errno.ENOMEM):
        return Failure(f"Saltus ran out of memory. {MORE_MEMORY}", KILLED)
    if isinstance(error, OSError) and error.filename:
        files = " to ".join(str(name) for name in (error.filename, error.filename2) if name)
        return Failure(_with_remedy(f"{files}: {error.strerror}", error))
    if isinstance(error, OSError) or caused_by(error, *OUT_OF_ROOM):
        return Failure(_with_remedy(f"{str(error).rstrip('.')}{_where(error)}", error))
    return None


def _where(error: Exception) -> str:
    """For an error that names no file, our function that met it is the next best thing."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    ours = [frame.f_code.co_name for frame in frames if frame.f_globals.get("__name__", "").startswith("saltus.")]
    return f" (in {ours[-1]})" if ours else ""


def _of_program(error: ProgramError) -> Failure:
    if error.status == -signal.SIGKILL:
        return Failure(f"{error.program} was killed (SIGKILL), most likely for want of memory. {MORE_MEMORY}", KILLED)
    said = f": {error.complaint}" if error.complaint else ""
    if error.status < 0:
        number = -error.status
        return Failure(f"{error.program} was ended by signal {number} ({signal.strsignal(number)}){said}", 128 + number)
    message = f"{error.program} failed with status {error.status}{said}"
    if any(words in error.complaint.lower() for words in OUT_OF_MEMORY):
        return Failure(f"{message.rstrip('.')}. {MORE_MEMORY}", KILLED)
    return Failure(_with_remedy(message, error))


def _with_remedy(message: str, error: Exception) -> str:
    remedies = [remedy for code, remedy in REMEDIES.items() if caused_by(error, code)]
    return " ".join([f"{message.rstrip('.')}.", *remedies[:1]])
