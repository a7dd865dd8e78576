"""Truth derived from four real yeast assemblies, against the tables that come with them."""

import tempfile
from pathlib import Path

from common import SHARED, header, row
from corpus import read_rows

from saltus.align.aligner import build_index
from saltus.formats.fasta import prepare_reference
from saltus.formats.library import read_tes
from saltus.library.reference import Reference
from saltus.truth.assembly import derive_truth
from saltus.truth.evaluate import Site, neighbours

YEAST = SHARED / "data/detect/yeast_pairs"


def main(out: Path) -> None:
    reference = Reference(out / "reference.fa", out)
    build_index(prepare_reference(YEAST / "S288C.fa.gz", reference.genome), out / "index", 2)
    reference.annotate(read_tes(YEAST / "library.fa.gz"), None, 2)
    header("strain", "`clean` rows", "found within 50 bp", "insertions derived", "absences derived")
    for strain in ("SK1", "Y12", "DBVPG6044", "YPS128"):
        rows = read_rows(YEAST / f"{strain}_vs_S288C.te_insertions.tsv.gz")
        clean = [Site(r["#chrom"], int(r["start"]), int(r["end"]), "", 0) for r in rows if r["class"] == "clean"]
        truth = derive_truth(YEAST / f"{strain}.fa.gz", out / "index", reference, 2)
        inserted, absent = ([event for event in truth if event.kind == kind] for kind in ("insertion", "absent"))
        row(strain, len(clean), len(set(neighbours(clean, inserted, 50).site.tolist())), len(inserted), len(absent))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
