"""The labelled corpus, as the shipped classifier learns from it, and the sequences that it is scored on."""

import csv
from collections.abc import Callable
from pathlib import Path

from saltus.classify.batch import SPACER, Batch
from saltus.classify.examples import Example
from saltus.classify.limits import LONGEST, SHORTEST
from saltus.classify.taxonomy import SUPERFAMILY, cut
from saltus.dna import NORMALIZE, reverse_complement
from saltus.formats.fasta import read_fasta
from saltus.formats.text import read_lines

Row = dict[str, str]
BENCHMARKS = {
    "rice": "teclass2-table5/oryza.final.TEs.fa",
    "fly": "teclass2-table5/drosophila.final.TEs.fa",
    "human": "terrier-comparison/Homo_sapiens.fasta.gz",
    "mouse": "terrier-comparison/Mus_musculus.fasta.gz",
}
# Labels that a program gave are noisy.
WEIGHTS = {"curated": 1.0, "automatic": 0.5}


def read_rows(table: Path) -> list[Row]:
    return list(csv.DictReader(read_lines(table), delimiter="\t", quoting=csv.QUOTE_NONE))


def clean(letters: bytes) -> bytes:
    return letters.translate(NORMALIZE, b"-.*")


def load_corpus(data: Path, keep: Callable[[Row], bool] = lambda _: True) -> list[Example]:
    """TEs and non-TEs. A sequence that a benchmark has, on either strand, is never among them."""
    scored = {clean(letters) for name in BENCHMARKS.values() for _, letters in read_fasta(data / name)}
    scored |= {reverse_complement(sequence) for sequence in scored}
    examples = []
    for table, folder in (("labels.tsv.gz", "libraries"), ("negatives/labels.tsv.gz", "negatives")):
        rows = {(row["source"], row["id"]): row for row in read_rows(data / table) if keep(row)}
        for source in sorted({source for source, _ in rows}):
            for name, letters in read_fasta(data / folder / f"{source}.fa.gz"):
                row, sequence = rows.get((source, name)), clean(letters)
                if row and row["path"] == "NonTE/mRNA":
                    sequence = _longest_frame(sequence)
                if row and sequence not in scored and SHORTEST <= len(sequence) <= LONGEST:
                    path = cut(row["path"], SUPERFAMILY).replace("NonTE/mRNA", "NonTE/CDS")
                    examples.append(Example(sequence, path, group_of(row), WEIGHTS[row.get("tier", "curated")]))
    return examples


def _longest_frame(transcript: bytes) -> bytes:
    """Untranslated regions hold real TE fragments."""
    frames = Batch([transcript]).open_frames[SPACER:]
    return transcript[frames.argmax() :][: 3 * frames.max()]


def group_of(row: Row) -> str:
    """Species of one genus share their families, so they are held out together."""
    if row["source"] == "satellites_fabeae":
        return row["id"].partition("__")[0]
    return row["species"] if row["species"].startswith("Fungi") else row["species"].partition(" ")[0]
