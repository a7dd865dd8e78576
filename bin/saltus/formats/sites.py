"""A VCF of sites to genotype, from Saltus or from another caller."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from saltus.errors import InputError
from saltus.formats.fasta import missing_contig
from saltus.formats.text import read_lines
from saltus.formats.vcf import INTERVAL_FIELDS, SEQUENCE_FIELDS, SITE_COLUMNS, new_ids
from saltus.progress import log
from saltus.table import Table

UNKNOWN_TSD = 25  # how far a junction may be from a position that another caller gave
UNKNOWN_LENGTH = 1000


def read_sites(path: Path, contigs: dict[str, int]) -> Table:
    """The passing insertions and deletions. Sample columns are ignored, as is the header, which is often wrong."""
    numbers, rows, skipped = {name: number for number, name in enumerate(contigs)}, [], 0
    for number, line in enumerate(read_lines(path), 1):
        if line.strip() and not line.startswith("#"):
            try:
                contig, position, name, base, allele, quality, verdict, info = line.rstrip().split("\t", 8)[:8]
                site = _site(int(position), base, allele, dict(field.partition("=")[::2] for field in info.split(";")))
                known = {"id": name, "quality": float("nan" if quality == "." else quality), "filter": "PASS"}
            except ValueError as error:
                raise InputError(
                    f"{path}, line {number} is not a VCF record ({error}). Give a VCF of sites."
                ) from error
            if contig not in contigs:
                raise InputError(f"{path}, line {number} has the contig {contig}, {missing_contig(contig, contigs)}")
            if site and not 0 <= site["start"] <= site["end"] <= contigs[contig]:
                raise InputError(f"{path}, line {number} does not fit {contig}. Give sites on this reference.")
            if site and verdict in ("PASS", ".", "NoCarrier"):
                rows.append(tuple((site | known | {"contig_number": numbers[contig]})[key] for key in SITE_COLUMNS))
            else:
                skipped += 1
    if not rows:
        raise InputError(f"{path} has no passing insertion or deletion. Give a VCF of sites.")
    log.info("%s: %d sites; %d other records are filtered, or not insertions or deletions", path, len(rows), skipped)
    sites = Table.from_rows(rows, **SITE_COLUMNS).sort("contig_number", "start", "end")
    return sites if len(set(sites.id) - {"."}) == len(sites) else sites.assign(id=new_ids(sites))


def _site(position: int, base: str, allele: str, info: dict[str, str]) -> dict[str, Any] | None:
    spelled = allele.isalpha() and min(len(base), len(allele)) == 1 and abs(len(allele) - len(base)) >= 50
    is_absence = allele.startswith("<DEL") or (spelled and len(allele) == 1)
    if not (is_absence or spelled or allele.startswith("<INS")):
        return None
    family, first, last, strand = [*info.get("MEINFO", "").split(","), "", "", ""][:4]
    duplicated = info["TSD"].upper() if re.fullmatch("[ACGTNacgtn]+", info.get("TSD", "")) else ""
    length = abs(len(allele) - len(base) if spelled else int(re.sub(r"^\.?$", "0", info.get("SVLEN", ""))))
    end = int(info.get("END", position + length)) if is_absence else position + len(duplicated)
    ours = "METHODS" in info
    sequences = {column: info.get(field, "") for column, field in (INTERVAL_FIELDS | SEQUENCE_FIELDS).items()}
    return sequences | {
        "start": position,
        "end": end,
        "is_absence": is_absence,
        "family": unquote(family) or allele.strip("<>").partition(":ME:")[2],
        "superfamily": unquote(info.get("SUPERFAMILY", "")),
        "strand": {"+": 1, "-": -1}.get(strand, 0),
        "te_start": int(first) - 1 if first.isdigit() else 0,
        "te_end": int(last) if last.isdigit() else 0,
        "length": end - position if is_absence else length if length > 1 else UNKNOWN_LENGTH,
        "tsd": len(duplicated),
        "tsd_sequence": duplicated,
        "uncertainty": int(np.clip(-int(info.get("CIPOS", "0").partition(",")[0]), 0 if ours else UNKNOWN_TSD, 1000)),
        "base": base[:1].upper(),
        "methods": info.get("METHODS", ""),
        "sequence": allele[1:].upper() if spelled and not is_absence else sequences["sequence"],
    }
