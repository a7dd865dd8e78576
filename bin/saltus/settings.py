"""The choices that users can make about calling. The defaults are TranSurVeyor's."""

from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Any

from saltus.errors import InputError


class Method(StrEnum):
    library = "library"
    free = "free"
    both = "both"


def choose_method(asked: Method | None, has_library: bool) -> Method:
    if asked not in (None, Method.free) and not has_library:
        raise InputError(f"The method '{asked}' needs a TE library. Give one, or use the method 'free'.")
    return asked or (Method.both if has_library else Method.free)


def _setting(default: float, low: float, high: float, meaning: str) -> Any:
    return field(default=default, metadata={"range": (low, high), "help": meaning})


@dataclass(frozen=True)
class FreeSettings:
    distant: int = _setting(100_000, 0, 10**9, "Bases from which a mate counts as distant.")
    min_clip: int = _setting(15, 8, 100, "Bases that a clip needs to count as inserted sequence.")
    clip_window: int = _setting(10, 0, 50, "Bases within which clips make one consensus.")
    min_clip_reads: int = _setting(3, 1, 100, "Clips that a consensus needs.")
    agreement: float = _setting(0.4, 0, 1, "A base that fewer of the reads at its position share is an error.")
    max_error_rate: float = _setting(0.04, 0, 1, "Anchors with more errors per base are dropped; 1 turns this off.")
    stable_mapq: int = _setting(20, 0, 60, "Mapping quality from which a read anchors whatever its mate's.")
    remap_sample: int = _setting(15, 0, 1000, "Reads sampled to shortlist regions; 0 turns remapping off.")
    base_ratio: float = _setting(
        0.9, 0, 10, "Reads that score this share of their best at the site itself are dropped."
    )
    min_score: int = _setting(30, 10, 80, "Smith-Waterman score that places a read in a region.")
    min_support: float = _setting(0.2, 0, 2, "Fragments that a candidate needs for each unit of depth.")
    min_ratio: float = _setting(0.33, 0, 10, "Least ratio of supporting to spanning fragments.")
    seed: int = _setting(1, 0, 2**31, "Seed for sampling reads.")

    def __post_init__(self) -> None:
        for setting in fields(self):
            low, high = setting.metadata["range"]
            if not low <= getattr(self, setting.name) <= high:
                raise InputError(f"{setting.name} must be from {low} to {high}, not {getattr(self, setting.name)}.")
