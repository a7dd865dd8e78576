"""An output folder describes one run, and nothing in it is lost to the next. docs/runs.md has the rules.

subworkflows/publish.nf does the same for the pipeline, whose own process may have no Python.
"""

import filecmp
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from saltus.errors import InputError
from saltus.files import new_folder, scratch
from saltus.progress import log

FILE_LIST = "saltus_files.json"
RESULT_NAMES = Path(__file__).with_name("result_names.json")  # not in assets/, since a cloud task gets only bin/
EARLIER_RUNS = "earlier_runs"
INDEX_SUFFIXES = (".tbi", ".csi", ".bai", ".fai", ".gzi")

Place = str  # a file's path within the output folder
Inputs = Iterable[Path | None]


@contextmanager
def run_results(outdir: Path, inputs: Inputs = ()) -> Iterator[Path]:
    """A folder whose files take the place of the last run's, once the block has ended without error."""
    earlier, given = _earlier_results(outdir), _resolved(inputs)
    with scratch(outdir) as work:
        yield (folder := new_folder(work / "results"))
        new = _places(folder)
        in_use = {place for place in earlier - new if _is_input(outdir / place, given)}
        changed = _changed(folder, outdir)
        _protect_inputs(outdir, changed - earlier, given)
        _write_list(work / FILE_LIST, new | in_use)
        # The list goes in before the files, so that it also names those of a run that is killed among the moves.
        relisting = [(outdir / FILE_LIST, work / "old list")] if (outdir / FILE_LIST).exists() else []
        relisting.append((work / FILE_LIST, outdir / FILE_LIST))
        _exchange(folder, outdir, changed, earlier - new - in_use, relisting)


@contextmanager
def sample_results(outdir: Path, inputs: Inputs = ()) -> Iterator[Path]:
    """The same for one sample's files. Other samples share the folder, even at the same time, so it has no list."""
    with scratch(outdir) as folder:
        yield folder
        changed = _changed(folder, outdir)
        _protect_inputs(outdir, changed, _resolved(inputs))
        _exchange(folder, outdir, changed, set(), [])


@contextmanager
def added_results(outdir: Path) -> Iterator[Path]:
    """A folder for files that are made from the last run's results, and that are to leave with them."""
    earlier = _earlier_results(outdir)
    with scratch(outdir) as work:
        yield (folder := new_folder(work / "results"))
        _write_list(work / FILE_LIST, earlier | _places(folder))
        _exchange(folder, outdir, _changed(folder, outdir), set(), [])
        if (outdir / FILE_LIST).exists():
            (work / FILE_LIST).replace(outdir / FILE_LIST)


def _earlier_results(outdir: Path) -> set[Place]:
    path = outdir / FILE_LIST
    try:
        places = set(json.loads(path.read_bytes())["files"]) if path.exists() else _unlisted_results(outdir)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged. Delete it, or choose another output folder.") from error
    inside = (place for place in places if not Path(place).is_absolute() and ".." not in Path(place).parts)
    return {place for place in inside if (outdir / place).is_file()}


def _unlisted_results(outdir: Path) -> set[Place]:
    """In a folder that has no list but is clearly ours, results are known by their names."""
    names = json.loads(RESULT_NAMES.read_text())
    described = (outdir / "run.json").is_file() and b'"saltus":' in (outdir / "run.json").read_bytes()
    if not (described or any(outdir.glob(names["sign"]))):
        return set()
    return {str(path.relative_to(outdir)) for pattern in names["results"] for path in outdir.glob(pattern)}


def _write_list(path: Path, places: set[Place]) -> None:
    """The values are for the pipeline's fingerprints."""
    path.write_text(json.dumps({"files": dict.fromkeys(sorted(places), "")}, indent=4) + "\n")


def _places(folder: Path) -> set[Place]:
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def _resolved(inputs: Inputs) -> set[Path]:
    return {path.resolve() for path in inputs if path}


def _is_input(path: Path, given: set[Path]) -> bool:
    """Also if it is the index of one, or in a folder that is one."""
    real = path.resolve()
    return real in given or real.parent in given or (real.suffix in INDEX_SUFFIXES and real.with_suffix("") in given)


def _protect_inputs(outdir: Path, places: set[Place], given: set[Path]) -> None:
    for place in sorted(places):
        if (outdir / place).resolve() in given:
            raise InputError(f"The result would overwrite the input {outdir / place}. Choose another output folder.")


def _with_indexes(places: Iterable[Place]) -> set[Place]:
    return {place + suffix for place in places for suffix in ("", *INDEX_SUFFIXES)}


def _changed(folder: Path, outdir: Path) -> set[Place]:
    """The results that `outdir` does not hold already. Their indexes too, which must not be the older file."""
    new = _places(folder)
    present = {place for place in new if (outdir / place).is_file()}
    same = {place for place in present if filecmp.cmp(folder / place, outdir / place, shallow=False)}
    return new & _with_indexes(new - same)


def _exchange(
    folder: Path, outdir: Path, changed: set[Place], outdated: set[Place], relisting: list[tuple[Path, Path]]
) -> None:
    """All old files leave before any new one arrives, so that the folder never holds both."""
    leaving = sorted(place for place in _with_indexes(changed | outdated) if os.path.lexists(outdir / place))
    archive = _new_archive(outdir) if leaving else None
    moves = [(outdir / place, archive / place) for place in leaving] if archive else []
    moves += [*relisting, *((folder / place, outdir / place) for place in sorted(changed))]
    done = []
    try:
        for source, target in moves:
            shutil.move(source, new_folder(target.parent) / target.name)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            shutil.move(target, source)
        _remove_empty_folders(outdir, (target for _, target in moves))
        raise
    _remove_empty_folders(outdir, (outdir / place for place in leaving))
    if archive:
        log.info("The earlier files that this run replaces are now in %s", archive)


def _new_archive(outdir: Path) -> Path:
    parent = new_folder(outdir / EARLIER_RUNS)
    number = max((int(path.name) for path in parent.iterdir() if path.name.isdecimal()), default=0)
    while True:
        number += 1
        with suppress(FileExistsError):  # another sample's run has just taken it
            (parent / str(number)).mkdir()
            return parent / str(number)


def _remove_empty_folders(outdir: Path, former_files: Iterable[Path]) -> None:
    for path in former_files:
        with suppress(OSError):
            for folder in path.relative_to(outdir).parents[:-1]:
                (outdir / folder).rmdir()
