"""Rebuild the shipped lineage model: python training/build_lineages.py DATA assets/models/lineages"""

import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyhmmer
from ltr_corpus import PLANTS, Element, Protein, load_elements, load_proteins
from pyhmmer import plan7

from saltus.assets import asset
from saltus.classify.batch import STOP, Batch, chunks
from saltus.classify.kmers import KmerTable
from saltus.classify.taxonomy import Taxonomy
from saltus.files import staged
from saltus.library.termini import find_ltrs
from saltus.ltr.domains import AMINO, CORE_DOMAINS, Locator, aligned_residues, as_peptides, find_domains
from saltus.ltr.lineages import CLASSES, COPIA, GYPSY, LINEAGES, learn_tables
from saltus.ltr.model import LineageModel, place_peptides
from saltus.ltr.nested import sampled_kmers
from saltus.parallel import ordered_map

CREDITS = (
    "Protein domains of REXdb (Neumann et al.), GyDB (Llorens et al.) and TEsorter's calls on riceTElib; elements of "
    "TREP, Dfam, Cossu et al., DARTS, Inpactor, Inpactor2, MegaLTR, panEDTA and the other libraries that the "
    "classifier's card credits. Every lineage label is a program's call. Every profile was built by Saltus."
)
CHROMOVIRUSES = tuple(f"{GYPSY}/{name}" for name in ("CRM", "Galadriel", "Reina", "Tekay"))
# The superfamily and domain of each locator, and the classes that it is built from. GAG is too varied for one.
PLAN = [
    *((path, domain, (f"{path}/",)) for path in (COPIA, GYPSY) for domain in CORE_DOMAINS[1:]),
    (COPIA, "GAG", (f"{COPIA}/",)),
    (GYPSY, "GAG", CHROMOVIRUSES),
    (GYPSY, "GAG", (f"{GYPSY}/Athila", f"{GYPSY}/Tat")),
    *(
        (p := f"ClassII/TIR/{name}", "TPase", (p,))
        for name in ("CACTA", "hAT", "Mutator", "PIF-Harbinger", "Tc1-Mariner")
    ),
    *((p := "ClassII/Helitron/Helitron", domain, (p,)) for domain in ("HEL1", "HEL2")),
]
MEMBERS_PER_CLASS, OUTGROUP_PER_GENUS = 30, 60


def build_locator(path: str, domain: str, proteins: list[Protein], rng: np.random.Generator) -> Locator:
    """Align to one typical member, then to the profile of that alignment, and so on."""
    classes = sorted({(protein.path, bool(protein.genus)) for protein in proteins})
    peptides = [
        peptide
        for kind in classes
        for peptide in rng.permutation([p.peptide for p in proteins if (p.path, bool(p.genus)) == kind])[
            :MEMBERS_PER_CLASS
        ]
    ]
    block = as_peptides(sorted(peptides, key=len))
    builder, background = plan7.Builder(AMINO), plan7.Background(AMINO)
    profile = builder.build(block[2 * len(block) // 3], background)[0]
    for _ in range(4):
        alignment = pyhmmer.hmmalign(profile, block, digitize=True, cpus=1)
        alignment.name = f"{path}:{domain}"
        profile = builder.build_msa(alignment, background)[0]  # type: ignore[arg-type]
    profile.command_line = profile.creation_time = None
    return Locator(path, domain, profile)


class Study:
    """The slow part of building, after which a model without any genera is quick to make."""

    def __init__(self, data: Path) -> None:
        rng = np.random.default_rng(1)
        proteins, self.elements = load_proteins(data), load_elements(data)
        self.locators = [
            build_locator(
                path, domain, [p for p in proteins if p.core and p.domain == domain and p.path.startswith(of)], rng
            )
            for path, domain, of in PLAN
        ]
        core = [locator for locator in self.locators if locator.domain in CORE_DOMAINS]
        proteins = [protein for protein in proteins if protein.path in CLASSES]
        # Each is a genus, class, locator and residues.
        self.members = [
            (proteins[number].genus, proteins[number].path, locator, aligned_residues(alignment))
            for number, (locator, alignment) in place_peptides(core, [p.peptide for p in proteins]).items()
        ]
        coding = [e for e in self.elements if e.path in CLASSES and len(e.sequence) >= 1000]
        chosen = [e for e in coding if e.kingdom == PLANTS]
        for genus in sorted({e.genus for e in coding if e.kingdom != PLANTS}):
            own = [e for e in coding if e.genus == genus]
            chosen += [own[row] for row in rng.permutation(len(own))[:OUTGROUP_PER_GENUS]]
        sequences = [element.sequence for element in chosen]
        parts = ordered_map(partial(find_domains, core), (sequences[r] for r in chunks(sequences)), os.cpu_count() or 1)
        self.lengths = []
        for element, domains in zip(chosen, (domains for part in parts for domains in part), strict=True):
            whole = [domain for domain in domains if (domain.residues < STOP).mean() >= 0.6]
            self.members += [(element.genus, element.path, domain.locator, domain.residues) for domain in whole]
            if element.whole and 3 <= len(whole) == len({d.locator for d in whole}) and find_ltrs(element.sequence):
                self.lengths.append((element.genus, element.path, len(element.sequence)))
        self.members = [member for member in self.members if member[1].startswith(self.locators[member[2]].path)]

    def model(self, keeps: Callable[[str], bool] = lambda genus: True) -> LineageModel:
        tables = [
            learn_tables(((m[1], m[3]) for m in self.members if m[2] == number and keeps(m[0])), locator.profile.M)
            for number, locator in enumerate(self.locators)
        ]
        rows = Taxonomy(asset("taxonomy.tsv")).rows
        card = {
            "training_data": CREDITS,
            "lengths": {path: self._length_range(path, keeps) for path in LINEAGES},
            "names": {
                n.lower(): path for path in LINEAGES for n in (path.split("/")[3], *rows[path]["aliases"].split())
            },
        }
        kmers = class_two_kmers([element for element in self.elements if keeps(element.genus)])
        return LineageModel(self.locators, tables, kmers, card)

    def _length_range(self, path: str, keeps: Callable[[str], bool]) -> list[int]:
        """The middle 95% of the lineage's elements with two LTRs, or of its superfamily's if it has few."""
        own = [length for genus, of, length in self.lengths if of == path and keeps(genus)]
        kin = [length for genus, of, length in self.lengths if of.startswith(path[: len(COPIA)]) and keeps(genus)]
        return np.quantile(own if len(own) >= 15 else kin, [0.025, 0.975]).round(-2).astype(int).tolist()


def class_two_kmers(elements: list[Element]) -> KmerTable:
    """A sample of the k-mers of plants' class II elements, as lossy hashes."""

    def kmers(sequences: list[bytes]) -> np.ndarray:
        return np.unique(np.concatenate([sampled_kmers(Batch(sequences[rows]))[1] for rows in chunks(sequences)]))

    retro = [element for element in elements if element.kingdom == PLANTS and element.path in CLASSES]
    # Some class II entries have swallowed a retrotransposon.
    retro_kmers = kmers([element.sequence for element in retro])
    own = [sampled_kmers(Batch([e.sequence]))[1] for e in elements if e.path.startswith("ClassII")]
    shared = np.split(np.isin(np.concatenate(own), retro_kmers), np.cumsum([len(keys) for keys in own])[:-1])
    clean = [keys for keys, also in zip(own, shared, strict=True) if also.sum() < 25 or len(keys) < 250]
    keys = np.unique(np.concatenate(clean))
    return KmerTable(keys, np.zeros(len(keys), np.uint16))


if __name__ == "__main__":
    with staged(Path(sys.argv[2])) as folder:
        Study(Path(sys.argv[1])).model().save(folder)
