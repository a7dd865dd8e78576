"""From the paths in a sheet to files. The pipeline uses these rules too, and only lists the folders itself."""

from collections.abc import Callable
from dataclasses import dataclass
from glob import glob
from pathlib import Path
from posixpath import join, normpath

from saltus.errors import InputError


def list_on_disk(folder: str, name: str) -> list[str]:
    """`join(folder, name)` if that exists, or else the files that it matches as a glob, in order."""
    if Path(folder, name).exists():
        return [join(folder, name)]
    return [join(folder, match) for match in sorted(glob(name, root_dir=folder or None))]  # noqa: PTH207


@dataclass(frozen=True)
class Locator:
    """Paths are text, since in the pipeline they may be URLs."""

    sheet: str  # for messages
    sheet_folder: str
    launch_folder: str
    list_files: Callable[[str, str], list[str]] = list_on_disk

    @staticmethod
    def on_disk(sheet: Path) -> Locator:
        return Locator(str(sheet), str(sheet.parent.resolve()), str(Path.cwd().resolve()))

    def locate(self, name: str) -> list[str]:
        """A relative path may start at the sheet or at the launch folder. One that names no file may be a glob."""
        is_absolute = name.startswith("/") or "://" in name
        folders = [""] if is_absolute else sorted({self.sheet_folder, self.launch_folder})
        listed = {folder: self.list_files(folder, name) for folder in folders}
        named = [files for folder, files in listed.items() if files == [join(folder, name)]]
        found = named or [files for files in listed.values() if files]
        if not found:
            raise InputError(f"{self.sheet}: {name} does not exist. Check the path.")
        # With .. in it, a name can lead to one file from both folders.
        if len({normpath(files[0]) for files in found}) > 1:
            raise InputError(f"{self.sheet}: {name} could be {found[0][0]} or {found[1][0]}. Give the full path.")
        return found[0]
