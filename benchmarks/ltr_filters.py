"""The five filters on real elements, intact and damaged, with each group of plants left out of training in turn.

Intact means published as whole, with two LTRs, and with three domains by a search with the REXdb profiles, whose hits
also say where to cut. Nested elements are real class II elements of the plants that are left out with the host.
"""

import gzip
import io
from collections import defaultdict

import numpy as np
from common import header, row
from ltr_common import DATA, GROUPS, Element, model_without, study, whole_elements
from pyhmmer import plan7

from saltus.dna import reverse_complement
from saltus.formats.library import Entry
from saltus.library.termini import find_ltrs
from saltus.ltr.domains import Locator, find_domains
from saltus.ltr.screen import screen
from saltus.simulate.sequences import random_bases

Places = dict[str, tuple[int, int]]
Intact = tuple[Element, Places]
KINDS = ("GAG", "PROT", "RT", "RH", "INT")
REXDB_LINEAGES = ("Ale", "SIRE", "Tork", "Tekay", "Athila", "Retand")
rng = np.random.default_rng(1)


def intact_elements(group: str) -> list[Intact]:
    """On the forward strand, with the place of each domain."""
    with gzip.open(DATA / "lineages/rexdb_viridiplantae_v3.0_rebuilt.hmm.gz") as file:
        profiles = [
            p for p in plan7.HMMFile(io.BytesIO(file.read())) if p.name.partition(":")[0].endswith(REXDB_LINEAGES)
        ]
    locators = [Locator("", name, p) for p in profiles if (name := p.name.rpartition("-")[2]) in KINDS]
    elements = [element for element in whole_elements(group) if find_ltrs(element.sequence)]
    elements = [elements[number] for number in rng.permutation(len(elements))[:100]]
    intact = []
    for element, domains in zip(elements, find_domains(locators, [e.sequence for e in elements]), strict=True):
        places = {locators[d.locator].domain: (d.start, d.end) for d in domains}
        if 3 <= len(places) == len(domains) and len({d.strand for d in domains}) == 1:
            if domains[0].strand < 0:
                size, element = len(element.sequence), element._replace(sequence=reverse_complement(element.sequence))
                places = {name: (size - end, size - start) for name, (start, end) in places.items()}
            intact.append((element, places))
    return intact


def swapped(host: Intact, pool: list[Intact], kinds: tuple[str, ...], same_superfamily: bool) -> bytes | None:
    """One domain is replaced by another element's."""
    (element, places), superfamily = host, host[0].path.rpartition("/")[0]
    kind = str(rng.choice(kinds))
    donors = [
        donor.sequence[slice(*own[kind])]
        for donor, own in pool
        if kind in own and donor.path != element.path and donor.path.startswith(superfamily) == same_superfamily
    ]
    if kind not in places or not donors:
        return None
    return element.sequence[: places[kind][0]] + donors[rng.integers(len(donors))] + element.sequence[places[kind][1] :]


def with_two_domains(host: Intact) -> bytes | None:
    element, places = host
    if len(places) < len(KINDS):  # a domain that the search missed would be left too
        return None
    sequence = bytearray(element.sequence)
    for kind in rng.permutation(list(places))[2:]:
        start, end = places[kind]
        sequence[start:end] = random_bases(rng, end - start)
    return bytes(sequence)


def inserted(sequence: bytes, insert: bytes, duplication: int = 0) -> bytes:
    site = int(rng.integers(20, len(sequence)))
    return sequence[:site] + insert + sequence[site - duplication :]


def nested(sequence: bytes, donors: list[Element]) -> bytes | None:
    if not donors:
        return None
    donor = donors[rng.integers(len(donors))]
    sizes = {"hAT": 8, "Mutator": 9, "CACTA": 3, "PIF-Harbinger": 3, "Tc1-Mariner": 2}
    return inserted(sequence, donor.sequence, sizes.get(donor.path.rpartition("/")[2], 0))


def main() -> None:
    results = defaultdict(list)
    intact = {group: intact_elements(group) for group in GROUPS}
    for group, pool in intact.items():
        model = model_without(group)
        class_two = [
            e for e in study().elements if e.genus in GROUPS[group] and e.path.startswith("ClassII") and e.whole
        ]
        long, short = ([e for e in class_two if (len(e.sequence) >= 3000) == is_long] for is_long in (True, False))
        cases: list[tuple[str, str, bytes | None]] = []
        for host in pool:
            sequence, longest = host[0].sequence, model.card["lengths"][host[0].path][1]
            padding = random_bases(rng, max(int(longest * rng.uniform(1.25, 1.6)) - len(sequence), 0))
            cases += [
                ("none", "", sequence),
                ("a domain of the other superfamily", "mixed_superfamilies", swapped(host, pool, KINDS, False)),
                ("RT, RH or INT of another lineage", "mixed_lineages", swapped(host, pool, KINDS[2:], True)),
                ("GAG or AP of another lineage", "mixed_lineages", swapped(host, pool, KINDS[:2], True)),
                ("25 to 60% over the lineage's range", "length", inserted(sequence, padding)),
                ("two domains left", "few_domains", with_two_domains(host)),
                ("a class II element of 3 kb or more", "nested_class_II", nested(sequence, long)),
                ("a shorter class II element", "nested_class_II", nested(sequence, short)),
            ]
        made = [(damage, reason, sequence) for damage, reason, sequence in cases if sequence]
        screened = screen([Entry("", sequence) for _, _, sequence in made], model, None, 2)
        for (damage, reason, _), result in zip(made, screened, strict=True):
            results[damage].append((bool(result["reasons"]), reason in result["reasons"]))
    header("damage", "elements", "rejected", "by its own filter")
    for damage, outcomes in results.items():
        rejected, rightly = np.mean(outcomes, axis=0).tolist()
        row(damage, len(outcomes), rejected, "" if damage == "none" else rightly)


if __name__ == "__main__":
    main()
