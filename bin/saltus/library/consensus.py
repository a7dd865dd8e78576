"""The majority consensus of related sequences, from their alignments to a draft."""

import re
from collections import Counter, defaultdict

import edlib
import numpy as np

from saltus.dna import CODES_WITH_N, UNKNOWN_BASE

GAP = UNKNOWN_BASE + 1
ROUNDS = 3
MOST_EDITS = 0.25
_LETTERS = np.frombuffer(b"ACGTN", np.uint8)


def majority_consensus(draft: bytes, members: list[bytes], whole: bool) -> bytes:
    """`members` are on the draft's strand and include it. Unless they are `whole`, each may be any part of it."""
    for _ in range(ROUNDS):
        previous, draft = draft, _vote(draft, members, "NW" if whole else "HW")
        if abs(len(draft) - len(previous)) <= len(draft) // 1000:
            break
    return draft


def _vote(draft: bytes, members: list[bytes], mode: str) -> bytes:
    rows = np.full((len(members), len(draft)), UNKNOWN_BASE, np.uint8)
    inserted: dict[int, list[bytes]] = defaultdict(list)
    for row, member in zip(rows, members, strict=True):
        found = edlib.align(member, draft, mode, "path", round(MOST_EDITS * len(member)))
        if found["cigar"]:
            codes, at, column = CODES_WITH_N[np.frombuffer(member, np.uint8)], 0, found["locations"][0][0]
            for stretch, operation in re.findall(r"((?:\d+[=X])*)(\d+[ID]|$)", found["cigar"]):
                size = sum(map(int, re.findall(r"\d+", stretch)))
                row[column : column + size] = codes[at : at + size]
                at, column, gap = at + size, column + size, int(operation[:-1] or 0)
                if operation.endswith("I"):
                    inserted[column].append(member[at : at + gap])
                    at += gap
                else:
                    row[column : column + gap] = GAP
                    column += gap
    counts = (rows == np.arange(GAP + 1)[:, None, None]).sum(axis=1)
    holders, drafted = counts[:UNKNOWN_BASE].sum(axis=0), CODES_WITH_N[np.frombuffer(draft, np.uint8)]
    # A tie goes to the draft's base.
    best = (2 * counts[:UNKNOWN_BASE] + (drafted == np.arange(UNKNOWN_BASE)[:, None])).argmax(axis=0)
    letters = _LETTERS[np.where(holders > 0, best, drafted)]
    letters[(counts[GAP] > holders) | ((holders == 1) & (counts[GAP] > 0))] = 0
    text, depth = bytearray(letters.tobytes()), np.append(holders + counts[GAP], len(members))
    for column, texts in sorted(inserted.items(), reverse=True):
        if len(texts) > max(depth[column] / 2, 1):
            text[column:column] = Counter(texts).most_common(1)[0][0]
    return bytes(text).replace(b"\0", b"")
