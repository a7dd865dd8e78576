"""What the benchmarks of LTR lineages and curation share."""

from functools import cache

from common import SHARED
from build_lineages import Study
from ltr_corpus import PLANTS, Element

from saltus.ltr.lineages import LINEAGES
from saltus.ltr.model import LineageModel

DATA = SHARED / "data" / "classify"
# Each group of relatives is left out of training together.
GROUPS = {
    "conifers": ("Picea", "Pinus"),
    "Selaginella": ("Selaginella",),
    "Arabidopsis": ("Arabidopsis",),
    "other dicots": ("Coffea", "Glycine", "Populus", "Vitis", "Amborella", "Helianthus", "Utricularia"),
    "Pooideae": ("Brachypodium", "Avena", "Triticum", "Secale", "Hordeum", "Lolium", "Aegilops", "Poaceae"),
}


@cache
def study() -> Study:
    return Study(DATA)


@cache
def model_without(group: str) -> LineageModel:
    return study().model(lambda genus: genus not in GROUPS[group])


def whole_elements(group: str) -> list[Element]:
    """Published as whole, and at least long enough for the shortest element's genes."""
    return [
        element
        for element in study().elements
        if element.kingdom == PLANTS and element.genus in GROUPS[group] and element.whole and element.path in LINEAGES
        if len(element.sequence) >= 3500
    ]
