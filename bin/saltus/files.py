"""Results appear whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from saltus.errors import InputError


@contextmanager
def scratch(outdir: Path) -> Iterator[Path]:
    """A temporary folder on the results' file system, which has room where /tmp often does not."""
    try:
        outdir.mkdir(parents=True, exist_ok=True)
        folder = tempfile.TemporaryDirectory(dir=outdir, prefix=".saltus-")
    except OSError as error:
        raise InputError(f"Cannot write to {outdir} ({error.strerror}). Choose another output folder.") from error
    with folder as name:
        yield Path(name)


@contextmanager
def staged(outdir: Path, inputs: tuple[Path | None, ...] = ()) -> Iterator[Path]:
    """A folder whose files move into `outdir` once the block has ended without error."""
    with scratch(outdir) as folder:
        yield folder
        results = sorted(folder.iterdir())
        protected = {path.resolve() for path in inputs if path}
        for result in results:
            if (target := outdir / result.name).resolve() in protected:
                raise InputError(f"The result would overwrite the input {target}. Choose another output folder.")
        for result in results:
            result.replace(outdir / result.name)
