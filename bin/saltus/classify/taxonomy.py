"""The one taxonomy, the spellings that libraries have for it, and the tree of classes that a model knows."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from saltus.formats.labels import name_and_label, plain_label
from saltus.table import Array
lazy from saltus.formats.sheets import read_sheet

UNKNOWN = "Unknown"
SUPERFAMILY = 3  # its depth in a path
# RepeatMasker files these under another order.
REHOMED = ("ClassI/DIRS", "ClassI/PLE")


def ancestry(path: str) -> list[str]:
    """From the class down to the path itself."""
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts) + 1)]


def cut(path: str, depth: int) -> str:
    return "/".join(path.split("/")[:depth])


class Taxonomy:
    def __init__(self, table: Path) -> None:
        self.rows = {row["path"]: row for _, row in read_sheet(table, ("path", "wicker", "repeatmasker")).rows()}
        self._named: dict[str, list[str]] = {}
        for path, row in self.rows.items():
            inherited = self.rows.get(path.rpartition("/")[0], {}).get("wicker")
            code = [row["wicker"]] if row["wicker"] not in ("", inherited) else []
            for name in (path.rpartition("/")[2], *code, *row["aliases"].split()):
                self._named.setdefault(name.lower(), []).append(path)

    def spelling(self, path: str, column: str) -> str:
        """A user's own class takes the code of its nearest ancestor, or failing that its own name."""
        known = [row for step in ancestry(path) if (row := self.rows.get(step))]
        return known[-1][column] if known else cut(path, 2) * (column == "repeatmasker")

    def teclass2_group(self, path: str) -> str | None:
        """Which of TEclass2's 16 groups holds a path. Classes outside the taxonomy are groups of their own."""
        if cut(path, 1) not in self.rows:
            return path
        return self._find(self.spelling(path, "teclass2"), "")

    def parse_label(self, label: str) -> str | None:
        """The path for a label in any known style. Names that the taxonomy lacks make the user's own classes."""
        fields = ["_".join(field.split()) for field in re.split(r"[/|:]", plain_label(label)) if field.strip()]
        if not fields or fields[0].lower() in ("unknown", "unclassified", "na"):
            return None
        if fields[0] in ("ClassI", "ClassII", "NonTE") and fields[-1].lower() not in self._named:
            return "/".join(fields)
        return self._resolve(fields) or "/".join(fields)

    def parse_header(self, header: str) -> str | None:
        """name#Order/Superfamily, or a Wicker code that starts the name and may be followed by a lineage."""
        name, label = name_and_label(header)
        if label or "#" in header:
            return self.parse_label(label)
        code, *rest = re.split(r"[-_]", name)
        return self._resolve([code, *rest[:1]]) if re.fullmatch(r"(R[LISYPX]|D[THMYX])[A-Z]", code) else None

    def _resolve(self, fields: list[str]) -> str | None:
        path = ""
        for field in fields:
            if field.endswith("?"):
                break
            # hAT-Charlie is hAT: the longest start of the name that is known decides.
            starts = [field[: found.start()] for found in re.finditer(r"[-_]|$", field)]
            found = next(filter(None, (self._find(start, path) for start in reversed(starts))), None)
            if not found and not path:
                return None
            path = found or path
        return path or None

    def _find(self, name: str, within: str) -> str | None:
        fitting = [
            path
            for path in self._named.get(name.lower(), [])
            if not within or within in ancestry(path) or (cut(within, 1) == "ClassI" and path.startswith(REHOMED))
        ]
        # An order with one superfamily of its own name means that superfamily; a bare tRNA is the gene.
        return max(fitting, key=lambda path: (not within and path.startswith("NonTE"), path.count("/")), default=None)


class Tree:
    """Nodes in an order that puts each after its parent. `parent` is -1 under the root."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.paths = sorted({step for path in paths for step in ancestry(path)}, key=lambda path: path.split("/"))
        self.index = {path: number for number, path in enumerate(self.paths)}
        self.parent = np.array([self.index.get(path.rpartition("/")[0], -1) for path in self.paths])
        self.depth = np.array([path.count("/") + 1 for path in self.paths])
        self.is_leaf = ~np.isin(np.arange(len(self.paths)), self.parent)
        # lineage[node, other]: other is the node or one of its ancestors
        self.lineage: Array = np.array([np.isin(self.paths, ancestry(path)) for path in self.paths])

    def __len__(self) -> int:
        return len(self.paths)

    def nearest(self, path: str) -> int:
        """The deepest node on a path, or -1."""
        return max((self.index.get(step, -1) for step in ancestry(path)), default=-1)
