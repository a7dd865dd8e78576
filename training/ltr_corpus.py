"""The corpus's LTR elements and protein domains, with their lineages."""

import re
from pathlib import Path
from typing import NamedTuple

import pysam
from corpus import Row, clean, read_rows

from saltus.formats.fasta import read_fasta
from saltus.ltr.lineages import COPIA, GYPSY, LINEAGES

PLANTS = "Viridiplantae"
# The early plant set is left out: many of its entries come from Repbase.
PROTEIN_SETS = ("gydb_rexdb_cores", "rice_tesorter_domains", "rexdb_metazoa_v3.1")
DOMAIN_NAMES = {"GAG": "GAG", "AP": "AP", "PROT": "AP", "RT": "RT", "RH": "RH", "RNaseH": "RH", "INT": "INT"}


class Element(NamedTuple):
    name: str
    sequence: bytes
    path: str
    genus: str
    kingdom: str
    labelled_by: str
    whole: bool  # published as a whole element


class Protein(NamedTuple):
    peptide: str
    path: str
    domain: str
    genus: str  # empty where the source does not say
    core: bool  # cut as REXdb cuts domains; GyDB's run on into their surroundings


def _records(folder: Path, rows: list[Row]) -> list[tuple[Row, bytes]]:
    by_key = {(row["source"], row["id"]): row for row in rows}
    return [
        (by_key[source, name], clean(letters))
        for source in sorted({row["source"] for row in rows})
        for name, letters in read_fasta(folder / f"{source}.fa.gz")
        if (source, name) in by_key
    ]


def load_elements(data: Path) -> list[Element]:
    """Copia and Gypsy of all kingdoms, and plants' class II. A plant's bare superfamily is a lineage outside the 14."""
    inferred = {(row["source"], row["id"]): row["inferred_path"] for row in read_rows(data / "lineage_inferred.tsv")}
    rows = [row for row in read_rows(data / "labels.tsv.gz") if row["ltr_part"] != "ltr"]
    rows = [r for r in rows if r["path"].startswith((COPIA, GYPSY, "ClassII" if r["kingdom"] == PLANTS else COPIA))]
    elements = []
    for row, sequence in _records(data / "libraries", rows):
        path = row["path"] if row["path"] in LINEAGES else inferred.get((row["source"], row["id"]), row["path"])
        if row["kingdom"] != PLANTS or path in LINEAGES or path.startswith("ClassII"):
            whole = row["source"].endswith(("inpactor", "inpactor2", "megaltr", "sunflower_ltr", "trep"))
            by = row["lineage_by"] or ("DIAMOND" if path in LINEAGES else "authors")
            elements.append(Element(row["id"], sequence, path, row["species"].split()[0], row["kingdom"], by, whole))
    rows = [row for row in read_rows(data / "lineages/labels.tsv.gz") if row["domain"] in ("element", "fragment")]
    return elements + [
        Element(
            row["id"], sequence, row["path"], row["species"].split()[0], PLANTS, "REXdb", row["domain"] == "element"
        )
        for row, sequence in _records(data / "lineages", rows)
    ]


def load_proteins(data: Path) -> list[Protein]:
    proteins = []
    for folder in ("domains", "lineages"):
        rows = {(row["source"], row["id"]): row for row in read_rows(data / folder / "labels.tsv.gz")}
        sources = PROTEIN_SETS if folder == "domains" else ("coffea_canephora_rt", "coffea_humblotiana_rt")
        for source in sources:
            with pysam.FastxFile(str(data / folder / f"{source}.faa.gz")) as records:
                for record in records:
                    name = record.name or ""
                    row = rows[source, name]
                    words = re.split(r"[-_]", name.partition(":")[2] if source.startswith("rice") else name)
                    known = [DOMAIN_NAMES.get(word, word) for word in words if word in DOMAIN_NAMES or "HEL" in word]
                    domain = row.get("domain") or (known[0] if known else "TPase" if "TPase" in words else "")
                    genus = "Oryza" if source.startswith("rice") else row.get("species", "").partition(" ")[0]
                    if domain and row["path"].startswith((COPIA, GYPSY, "ClassII")):
                        proteins.append(
                            Protein(
                                record.sequence or "",
                                row["path"],
                                domain,
                                genus,
                                "gydb" not in source or "REXdb" in name,
                            )
                        )
    return proteins
