"""From screened candidates to the libraries."""

import gzip
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from operator import itemgetter
from pathlib import Path
from urllib.parse import quote

from saltus.dna import reverse_complement
from saltus.files import scratch
from saltus.formats.fasta import write_fasta
from saltus.formats.library import read_library
from saltus.formats.text import write_rows
from saltus.library.matcher import Matcher
from saltus.library.termini import find_ltrs
from saltus.ltr.candidates import Genome, read_candidates
from saltus.ltr.families import family_consensus, find_families
from saltus.ltr.lineages import COPIA
from saltus.ltr.model import LineageModel
from saltus.ltr.plot import plot_counts
from saltus.ltr.screen import Screened, screen
from saltus.parallel import ordered_map
from saltus.progress import Progress, log

# InpactorDB's spellings, where they are not ours in capitals.
SPELLINGS = {"Ale": "ALE/RETROFIT", "TAR-Tork": "TORK/TAR", "Tekay": "DEL/TEKAY"}


def screen_genomes(
    genomes: list[Genome], model: LineageModel, class_two_library: Path | None, workdir: Path, threads: int
) -> list[Screened]:
    candidates = [(genome, candidate) for genome in genomes for candidate in read_candidates(Path(genome.fasta))]
    with scratch(workdir) as work:
        class_two = Matcher(read_library(class_two_library), work) if class_two_library else None
        screened = screen([candidate for _, candidate in candidates], model, class_two, threads)
    return [
        genome._replace(fasta=Path(genome.fasta).name)._asdict() | element
        for (genome, _), element in zip(candidates, screened, strict=True)
    ]


def write_screened(path: Path, elements: list[Screened]) -> None:
    path.write_bytes(gzip.compress(json.dumps(elements, default=bytes.decode).encode(), 1))


def read_screened(path: Path) -> list[Screened]:
    return [row | {"sequence": row["sequence"].encode()} for row in json.loads(gzip.decompress(path.read_bytes()))]


def write_libraries(elements: list[Screened], folder: Path, threads: int) -> None:
    kept = [element for element in elements if not element["reasons"]]
    oriented = [e | {"sequence": reverse_complement(e["sequence"])} if e["strand"] < 0 else e for e in kept]
    families = _families(oriented, threads)
    for group in (oriented, families):
        for number, element in enumerate(group, 1):
            element["header"] = _header(element, number)
    write_fasta(folder / "redundant.fa", map(itemgetter("header", "sequence"), oriented))
    write_fasta(folder / "non_redundant.fa", map(itemgetter("header", "sequence"), families))
    write_fasta(folder / "repeatmasker.fa", _in_parts(families))
    _write_domains(folder / "domains.gff3", elements)

    def start(element: Screened) -> list[object]:
        return [element[key] for key in ("fasta", "name", "species", "path")] + [len(element["sequence"])]

    columns = ["file", "id", "species", "path", "length"]
    members = ([*start(e), e["header"], family["header"]] for family in families for e in family["members"])
    write_rows(folder / "kept.tsv", [[*columns, "redundant_id", "non_redundant_id"], *members])
    rejected = ([*start(e), ",".join(e["reasons"]), "; ".join(e["reasons"].values())] for e in elements if e["reasons"])
    write_rows(folder / "rejected.tsv", [[*columns, "reasons", "details"], *rejected])
    counts = [Counter((e["path"], e["species"]) for e in group) for group in (kept, families)]
    rows = ([*key, counts[0][key], counts[1][key]] for key in sorted(counts[0]))
    write_rows(folder / "counts.tsv", [["path", "species", "elements", "families"], *rows])
    plot_counts(folder / "counts.png", counts[0])
    if not kept:
        log.info("None of the %d candidates is an intact LTR element, so the libraries are empty.", len(elements))
    log.info("%d of %d candidates are kept, in %d families", len(kept), len(elements), len(families))


def _families(elements: list[Screened], threads: int) -> list[Screened]:
    """Each stands under the species and source that most of its members have."""
    by_lineage: dict[str, list[Screened]] = defaultdict(list)
    for element in elements:
        by_lineage[element["path"]].append(element)
    progress, families = Progress("Building families", "elements", len(elements)), []

    def group(members: list[Screened]) -> list[list[Screened]]:
        return [[members[row] for row in rows] for rows in find_families([element["sequence"] for element in members])]

    def build(members: list[Screened]) -> Screened:
        species = Counter(member["species"] for member in members).most_common(1)[0][0]
        typical = next(member for member in members if member["species"] == species)
        sequence = family_consensus([member["sequence"] for member in members])
        return typical | {"sequence": sequence, "members": members}

    groups = [
        found
        for grouped in ordered_map(group, (by_lineage[p] for p in sorted(by_lineage)), threads)
        for found in grouped
    ]
    for family in ordered_map(build, groups, threads):
        families.append(family)
        progress.advance(len(family["members"]))
    return families


def _kmer(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9.]+", "_", text).strip("_") or "unknown"


def _header(element: Screened, number: int) -> str:
    lineage = element["path"].rpartition("/")[2]
    fields = ["RLC" if element["path"].startswith(COPIA) else "RLG", SPELLINGS.get(lineage, lineage.upper())]
    fields += [_kmer(element[key]) for key in ("plant_family", "species", "source")]
    return "-".join([*fields, f"{len(element['sequence'])}bp", str(number)])


def _in_parts(families: list[Screened]) -> Iterator[tuple[str, bytes]]:
    """Names are short, since RepeatMasker takes 50 characters. An element whose LTRs are not found stays whole."""
    for number, family in enumerate(families, 1):
        sequence, (*_, superfamily, lineage) = family["sequence"], family["path"].split("/")
        name, label, given = f"{_kmer(lineage)}_{number}", f"#LTR/{superfamily}", family["ltr_length"]
        if ltrs := (given, len(sequence) - given) if given else find_ltrs(sequence):
            yield f"{name}_LTR{label}", sequence[: ltrs[0]]
            yield f"{name}_INT{label}", sequence[slice(*ltrs)]
        else:
            yield name + label, sequence


def _write_domains(path: Path, elements: Iterable[Screened]) -> None:
    with path.open("w", encoding="utf-8") as out:
        out.write("##gff-version 3\n")
        domains = ((element, domain) for element in elements for domain in element["domains"])
        for number, (element, d) in enumerate(domains, 1):
            attributes = {"ID": f"domain{number}", "Name": d["name"], "path": d["path"], "file": element["fasta"]}
            text = ";".join(f"{key}={quote(value, safe='/ ')}" for key, value in attributes.items())
            place = f"{quote(element['name'], safe=':|')}\tsaltus\tprotein_match\t{d['start'] + 1}\t{d['end']}"
            out.write(f"{place}\t{d['bits']}\t{'+' if d['strand'] > 0 else '-'}\t.\t{text};pieces={d['pieces']}\n")
