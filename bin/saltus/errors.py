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

    def __enter__(self) -> "Problems":
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        if self.found and (error is None or isinstance(error, InputError)):
            raise InputError("\n".join(dict.fromkeys([*self.found, *([str(error)] if error else [])])))
