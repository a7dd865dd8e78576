"""Results appear whole or not at all."""

import errno
import os
import resource
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from saltus.errors import OUT_OF_ROOM, InputError, caused_by

TRIAL_BYTES = 1 << 16  # a full disk may still have a few free blocks


@contextmanager
def scratch(outdir: Path) -> Iterator[Path]:
    """A temporary folder on the results' file system, which has room where /tmp often does not."""
    try:
        outdir.mkdir(parents=True, exist_ok=True)
        folder = tempfile.TemporaryDirectory(dir=outdir, prefix=".saltus-")
    except OSError as error:
        raise InputError(f"Cannot write to {outdir} ({error.strerror}). Choose another output folder.") from error
    with folder as name, writing_in(Path(name), shown=outdir):
        yield Path(name)


@contextmanager
def writing_in(folder: Path, shown: Path) -> Iterator[None]:
    """Blame the folder, by the name `shown`, for any failure while it has no room.

    A failed write names no file, and htslib gives no cause. Once the scratch files are gone, the disk shows none.
    """
    try:
        yield
    except Exception as error:
        reported = next((code for code in OUT_OF_ROOM if caused_by(error, code)), None)
        if getattr(error, "filename", None) or (isinstance(error, InputError) and not reported):
            raise
        if code := reported or _lack_of_room(folder):
            raise OSError(code, os.strerror(code), str(shown.absolute())) from error
        raise


def _lack_of_room(folder: Path) -> int | None:
    """The error number that a write would meet. A trial also meets a quota, which the disk's free space hides."""
    try:
        largest_allowed = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
        if largest_allowed > 0 and any(path.lstat().st_size == largest_allowed for path in folder.rglob("*")):
            return errno.EFBIG
        with tempfile.TemporaryFile(dir=folder) as trial:
            trial.write(os.urandom(TRIAL_BYTES))
            trial.flush()
            os.fsync(trial.fileno())
    except OSError as error:
        return error.errno if error.errno in OUT_OF_ROOM else None
    return None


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
