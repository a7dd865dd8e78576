"""The failures that users are expected to fix themselves."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

OUT_OF_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class InputError(Exception):
    """Bad input. The message names the file and the remedy."""


class ProgramError(Exception):
    """Another program failed. `status` is minus the signal's number if it was killed."""

    def __init__(self, program: str, status: int, complaint: str) -> None:
        super().__init__(program, status, complaint)
        self.program, self.status, self.complaint = program, status, complaint


def caused_by(error: BaseException, *codes: int) -> bool:
    """Libraries and other programs often pass on the system's words, but not its error number."""
    return getattr(error, "errno", None) in codes or any(os.strerror(code) in str(error) for code in codes)


@contextmanager
def reading(path: Path, remedy: str) -> Iterator[None]:
    """Reword a library's failure to read `path`."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    try:
        yield
    except (OSError, ValueError, EOFError) as error:
        if caused_by(error, *OUT_OF_ROOM, errno.ENOMEM, errno.EMFILE):  # no fault of the file
            raise
        if isinstance(error, PermissionError):
            remedy = "Check its permissions."
        raise InputError(f"{path} cannot be read ({error}). {remedy}") from error


class Problems:
    """Collects input errors, so that a user hears of all at once. They are raised together when the block ends."""

    def __init__(self) -> None:
        self.found: list[str] = []

    @contextmanager
    def noted(self, where: str = "") -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.found.append(f"{where}{error}")

    def __enter__(self) -> Problems:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        if self.found and (error is None or isinstance(error, InputError)):
            raise InputError("\n".join(dict.fromkeys([*self.found, *([str(error)] if error else [])])))
