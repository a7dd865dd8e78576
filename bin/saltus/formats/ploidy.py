"""How many copies of each contig a sample has."""

import re
from collections.abc import Collection
from typing import NamedTuple

from saltus.errors import InputError

POOL = -1
WORDS = {"0": 0, "1": 1, "2": 2, "haploid": 1, "diploid": 2, "pool": POOL, "pooled": POOL}


class Ploidy(NamedTuple):
    usual: int = 2
    exceptions: tuple[tuple[str, int], ...] = ()

    def of(self, contigs: Collection[str]) -> list[int]:
        exceptions = dict(self.exceptions)
        if unknown := exceptions.keys() - set(contigs):
            raise InputError(f"The ploidy names {min(unknown)}, which is not a contig. Use the reference's names.")
        return [exceptions.get(contig, self.usual) for contig in contigs]


def parse_ploidy(text: str) -> Ploidy:
    """Such as `1`, `pool`, or `2 chrX=1 chrY=1`."""
    ploidy = Ploidy()
    for part in re.sub(r"\s*=\s*", "=", text).replace(",", " ").replace(";", " ").split():
        contig, word = re.fullmatch(r"(?:(.+)[=:])?(.*?)(?:\.0)?", part).groups()  # type: ignore[union-attr]
        if (copies := WORDS.get(word.lower())) is None or (contig and copies == POOL):
            raise InputError(f"{text!r} is not a ploidy. Write 1, 2 or pool, or with exceptions 2 chrX=1 chrY=1.")
        ploidy = (
            Ploidy(ploidy.usual, (*ploidy.exceptions, (contig, copies))) if contig else ploidy._replace(usual=copies)
        )
    return ploidy
