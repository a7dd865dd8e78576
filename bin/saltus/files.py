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
        results = sorted(path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())
        protected = {path.resolve() for path in inputs if path}
        for result in results:
            if (target := outdir / result).resolve() in protected:
                raise InputError(f"The result would overwrite the input {target}. Choose another output folder.")
        for result in results:
            (folder / result).replace(new_folder((outdir / result).parent) / result.name)


def new_folder(path: Path) -> Path:
    path.mkdir(parents=True, exist_ok=True)
    return path
