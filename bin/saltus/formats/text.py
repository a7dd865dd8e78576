"""Plain text, and tables that spreadsheets will open."""

from collections.abc import Iterable
from pathlib import Path
from typing import IO

from xopen import xopen

from saltus.errors import reading


def read_lines(path: Path) -> list[str]:
    with (
        reading(path, "Save it as UTF-8 text, plain or gzipped."),
        xopen(path, encoding="utf-8-sig", threads=0) as text,
    ):
        return list(text)


def write_row(out: IO[str], cells: Iterable[object]) -> None:
    """An apostrophe keeps a spreadsheet from taking a name for a formula or a quotation."""
    texts = (str(cell).replace("\t", " ") for cell in cells)
    out.write("\t".join(f"'{text}" if text.startswith(("=", "+", "-", "@", '"')) else text for text in texts) + "\n")


def write_rows(path: Path, rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", encoding="utf-8") as out:
        for row in rows:
            write_row(out, row)
