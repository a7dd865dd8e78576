"""Train a classifier on the corpus: python training/build_classifier.py DATA OUTDIR [RECIPE]

RECIPE is shipped (the default), unseen, or the name of another network to train at its small size.
The shipped model's OUTDIR is assets/models/classifier.
"""

import logging
import sys
import zlib
from pathlib import Path

from corpus import Row, group_of, load_corpus

from saltus.assets import asset
from saltus.classify.taxonomy import Taxonomy
from saltus.classify.train import Recipe, train

# The recipe `unseen` leaves out these genera, each with a curated library, and these non-TE sets.
HELD_OUT = {
    "plant": "Brachypodium",
    "vertebrate": "Astatotilapia",
    "invertebrate": "Mytilus",
    "fungus": "Marasmius",
}
HELD_OUT_NON_TES = ("cds_drosophila", "cds_arabidopsis", "satellites_curated", "satellites_fabeae")
CREDITS = (
    "Dfam (CC0); the Bergman lab's Drosophila set (CC0); riceTElib (Jiang and Ou); TREP (Wicker lab); TAIR12; and the "
    "libraries of MCHelper, RepeatModeler, REPET, panEDTA, Inpactor and their authors. Non-TEs: RefSeq, GenBank, "
    "Angiosperms353, tRNAscan-SE calls and TAREAN satellites. Paths are model-mapped from the authors' "
    "labels. Nothing marked as derived from Repbase is used."
)


def is_held_out_non_te(row: Row) -> bool:
    """Two species' genes whole, and a third of the satellites' genera or families."""
    return row["source"] in HELD_OUT_NON_TES and (
        row["source"].startswith("cds") or zlib.crc32(group_of(row).encode()) % 3 == 0
    )


def is_unseen(row: Row) -> bool:
    """Also all that the rice and fly benchmarks overlap."""
    overlaps = "1" in (row.get("table5_species"), row.get("table5_match"))
    return overlaps or row["species"].startswith(tuple(HELD_OUT.values())) or is_held_out_non_te(row)


def main(data: Path, outdir: Path, name: str = "shipped") -> None:
    examples = load_corpus(data, lambda row: name == "shipped" or not is_unseen(row))
    recipe = Recipe("default" if name in ("shipped", "unseen") else name, split="species", least_examples=15)
    train(examples, Taxonomy(asset("taxonomy.tsv")), recipe, outdir, about={"training_data": CREDITS})


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
