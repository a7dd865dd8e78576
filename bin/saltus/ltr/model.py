"""The lineage model: storing it, and taking the lineages from a user's REXdb or GyDB file instead."""

import io
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from pyhmmer import plan7
from xopen import xopen
lazy from Bio.SeqIO.FastaIO import SimpleFastaParser

from saltus.assets import asset
from saltus.classify.batch import STOP
from saltus.classify.kmers import KmerTable
from saltus.classify.profiles import BACKGROUND
from saltus.errors import InputError, reading
from saltus.formats.model import read_model, write_model
from saltus.formats.text import read_lines
from saltus.ltr.domains import CORE_DOMAINS, LEAST_BITS, Domain, Locator, aligned_residues, as_peptides, search
from saltus.ltr.lineages import CLASSES, LINEAGES, Tables, class_lags, join_tables, learn_tables
from saltus.table import Array

ARRAYS = "profiles.npz"


@dataclass(frozen=True)
class LineageModel:
    locators: list[Locator]
    tables: list[Tables]  # for each locator
    class_two_kmers: KmerTable
    card: dict[str, Any]  # with each lineage's `lengths` and other `names`

    def is_core(self, domain: Domain) -> bool:
        return self.locators[domain.locator].domain in CORE_DOMAINS

    def lags(self, domains: list[Domain]) -> list[Array]:
        return [class_lags(self.tables, domain) for domain in domains if self.is_core(domain)]

    def save(self, folder: Path) -> None:
        text = io.BytesIO()
        for locator in self.locators:
            locator.profile.write(text)
        arrays = {"locators": np.frombuffer(text.getvalue(), np.uint8), "class_two_words": self.class_two_kmers.pack()}
        for number, tables in enumerate(self.tables):
            arrays |= {
                f"classes/{number}": tables.classes,
                f"scores/{number}": np.rint(16 * tables.scores).astype("i1"),
            }
        write_model(folder, ARRAYS, self.card | {"locators": [locator[:2] for locator in self.locators]}, arrays)


def load_lineage_model(
    folder: Path | None = None, user_file: Path | None = None, labels: Path | None = None
) -> LineageModel:
    card, arrays = read_model(folder or asset("models/lineages"), ARRAYS)
    with plan7.HMMFile(io.BytesIO(arrays["locators"].tobytes())) as profiles:
        locators = [
            Locator(names[0], names[1], profile) for names, profile in zip(card["locators"], profiles, strict=True)
        ]
    tables = [Tables(arrays[f"classes/{n}"], arrays[f"scores/{n}"] / np.float32(16)) for n in range(len(locators))]
    model = LineageModel(locators, tables, KmerTable.unpack(arrays["class_two_words"]), card)
    return _with_profiles(model, user_file, labels) if user_file else model


def place_peptides(locators: list[Locator], peptides: list[str]) -> dict[int, tuple[int, plan7.Alignment]]:
    """For each peptide that is a core domain, the locator that fits it best and the alignment."""
    hits = sorted(search(locators, as_peptides(peptides)), key=lambda hit: hit[2].score)
    best = {peptide: (locator, hit.alignment) for peptide, locator, hit in hits if hit.score >= LEAST_BITS}
    return {peptide: found for peptide, found in sorted(best.items()) if locators[found[0]].domain in CORE_DOMAINS}


def _with_profiles(model: LineageModel, path: Path, labels: Path | None) -> LineageModel:
    """Lineages from HMMER profiles or protein FASTA whose names say them, as in REXdb and GyDB.

    REXdb's FASTA has only ids, and `labels` is its classification table.
    """
    names, peptides, profiles = _read_profiles(path)
    described = {cells[0]: line for line in read_lines(labels) if (cells := line.split())} if labels else {}
    members: list[list[tuple[str, Any]]] = [[] for _ in model.locators]
    for number, (locator, alignment) in place_peptides(model.locators, peptides).items():
        name = names[number] + " " + described.get(names[number].partition("__")[2], "")
        named = [model.card["names"].get(kmer) for kmer in re.split(r"[^a-z0-9]+", name.lower())]
        superfamily = model.locators[locator].path
        lineage = next((found for found in reversed(named) if found and found.startswith(superfamily)), superfamily)
        members[locator].append((lineage, _projected(profiles[number], alignment) if profiles else alignment))
    if not any(lineage in LINEAGES for member in members for lineage, _ in member):
        raise InputError(
            f"{path} has no GAG, AP, RT, RH or INT whose name says a plant lineage. "
            "Give a REXdb or GyDB file, and with REXdb's FASTA its classification table too."
        )
    tables = [
        join_tables(
            [Tables(np.array([CLASSES.index(name)]), scores[None]) for name, scores in of_locator], locator.profile.M
        )
        if profiles
        else learn_tables(((name, aligned_residues(alignment)) for name, alignment in of_locator), locator.profile.M)
        for locator, of_locator in zip(model.locators, members, strict=True)
    ]
    return replace(model, tables=tables)


def _read_profiles(path: Path) -> tuple[list[str], list[str], list[plan7.HMM]]:
    with reading(path, "Give HMMER profiles or protein FASTA, plain or gzipped."), xopen(path, "rb", threads=0) as file:
        text = file.read()
        if text.startswith(b"HMMER"):
            profiles = [profile for profile in plan7.HMMFile(io.BytesIO(text)) if profile.alphabet.is_amino()]
            return [profile.name for profile in profiles], [profile.consensus or "" for profile in profiles], profiles
        records = list(SimpleFastaParser(io.StringIO(text.decode(errors="replace"), newline=None)))
    return [name for name, _ in records], [peptide for _, peptide in records], []


def _projected(profile: plan7.HMM, alignment: plan7.Alignment) -> Array:
    """A profile's scores on the locator's columns, by the alignment of its consensus."""
    in_locator = np.array([letter != "." for letter in alignment.hmm_sequence])
    in_profile = np.array([letter != "-" for letter in alignment.target_sequence])
    both = in_locator & in_profile
    all_emissions = np.asarray(profile.match_emissions)  # type: ignore[attr-defined]
    emissions = all_emissions[(np.cumsum(in_profile) + alignment.target_from - 1)[both]]
    scores = np.zeros((alignment.hmm_length, STOP), np.float16)
    scores[(np.cumsum(in_locator) + alignment.hmm_from - 2)[both]] = np.log2(np.maximum(emissions / BACKGROUND, 2**-6))
    return scores
