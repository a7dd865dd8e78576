"""The reports of classifying, curating and training."""

import json
from pathlib import Path

import polars as pl

from saltus.report.parts import Part, bars, commonest, image, records, section, table, text, tsv, warnings

MOST_BARS = 40


def _counted(values: pl.Series, x: str, y: str) -> Part:
    counts = commonest(values, MOST_BARS)
    return bars(counts, {y: counts.values()}, x, y, wide=True)


def classification_sections(folder: Path) -> list[Part]:
    calls = tsv(folder / "classification.tsv")
    deep = (calls["path"].str.count_matches("/") >= 2).sum()
    summary = text(f"{deep:,} of the {len(calls['path']):,} sequences shown have a superfamily.")
    classes = calls["path"].str.split("/").list.tail(2).list.join("/")
    return [section("Classes", summary, _counted(classes, "class", "sequences")), section("Sequences", table(calls))]


def curation_sections(folder: Path) -> list[Part]:
    kept, rejected = tsv(folder / "kept.tsv"), tsv(folder / "rejected.tsv")
    summary = f"{len(kept['id']):,} candidates are kept, in {kept['non_redundant_id'].n_unique():,} families."
    reasons = rejected["reasons"].str.split(",").explode()
    empty = [] if len(kept) else ["No candidate is an intact LTR element, so the libraries are empty."]
    return [
        section(
            "Library",
            text(summary),
            warnings(empty),
            image(folder / "counts.png", "Counts"),
            table(tsv(folder / "counts.tsv")),
        ),
        section("Kept", table(kept)),
        section("Rejected", _counted(reasons, "reason", "candidates"), table(rejected)),
    ]


def caller_sections(folder: Path) -> list[Part]:
    card = json.loads((folder / "card.json").read_text())
    rows = [
        {"candidates": kind, "model": model} | {k: v for k, v in result[key].items() if k != "calibration"}
        for kind, result in card["results"].items()
        for model, key in (("new", "held_out"), ("base", "base_model_held_out"))
        if key in result
    ]
    contigs = ", ".join(card["held_out_contigs"][:20])
    held_out = text(f"On the held-out contigs {contigs}. The base model is the shipped one, unless another was given.")
    return [
        section("Accuracy", held_out, records(rows)),
        section("Features", table(tsv(folder / "feature_importances.tsv"))),
    ]


def classifier_sections(folder: Path) -> list[Part]:
    card, metrics = (json.loads((folder / name).read_text()) for name in ("card.json", "metrics.json"))
    classes = [{"class": path} | scores for path, scores in metrics["test"]["threshold_0"]["classes"].items()]
    return [
        section("Test", records([{"at": name} | scores for name, scores in card["results"].items()]), records(classes)),
        section(
            "Training",
            image(folder / "learning_curves.png", "Learning curves"),
            image(folder / "confusion.png", "Confusion"),
        ),
    ]
