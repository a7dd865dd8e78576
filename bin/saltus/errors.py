"""The one kind of failure that users are expected to fix themselves."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(Exception):
    """Bad input. The message names the file and the remedy."""


@contextmanager
def reading(path: Path, remedy: str) -> Iterator[None]:
    """Reword a library's failure to read `path`."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    try:
        yield
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{path} cannot be read ({error}). {remedy}") from error
