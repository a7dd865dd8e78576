"""Library records that start with the same word: one family if their sequences are related, and several if not."""

import re
from collections import defaultdict
from itertools import count

from saltus.formats.consensuses import Record
from saltus.kinship import related_groups
from saltus.progress import log

LONGEST_NAME = 80  # of one made from a header's words


def family_names(records: list[Record]) -> list[str]:
    """One for each record. Unrelated namesakes are told apart by the rest of their headers, or else by a number."""
    names = [record.name or "unnamed" for record in records]
    for rows, _ in _unrelated_namesakes(records, names):
        for row in rows:
            names[row] = _as_name(records[row].title) or names[row]
    taken = set(names)
    for rows, groups in _unrelated_namesakes(records, names):
        shared = names[rows[0]]
        unused = (name for number in count(2) if (name := f"{shared}_{number}") not in taken)
        group_names = [shared, *(next(unused) for _ in range(max(groups)))]
        taken.update(group_names)
        for row, group in zip(rows, groups, strict=True):
            names[row] = group_names[group]
    changed = [(record.name, name) for record, name in zip(records, names, strict=True) if name != record.name]
    if changed:
        log.info(
            "Unrelated library entries share names, so %d are renamed, such as %s to %s", len(changed), *changed[0]
        )
    return names


def _unrelated_namesakes(records: list[Record], names: list[str]) -> list[tuple[list[int], list[int]]]:
    """For each name that covers more than one group of relatives: its rows, and their groups."""
    rows_of = defaultdict(list)
    for row, name in enumerate(names):
        rows_of[name].append(row)
    shared = [rows for rows in rows_of.values() if len(rows) > 1]
    grouped = [(rows, related_groups([records[row].sequence for row in rows])) for rows in shared]
    return [(rows, groups) for rows, groups in grouped if max(groups)]


def _as_name(title: str) -> str:
    """Up to any remark, such as NCBI's ", complete sequence" or RepeatModeler's "( Family Size = 9 )"."""
    return "_".join(re.split(r"[,;]\s|\s[(\[@#]", title)[0].split())[:LONGEST_NAME].rstrip(".")
