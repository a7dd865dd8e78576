"""The reports of classifying, curating and training."""

import json
from collections import Counter
from pathlib import Path

from saltus.report.parts import Part, bars, image, records, section, table, text, tsv, warnings


def _counted(values: list[str], x: str, y: str) -> Part:
    counts = dict(Counter(values).most_common(40))
    return bars(counts, {y: counts.values()}, x, y, wide=True)


def classification_sections(folder: Path) -> list[Part]:
    calls = tsv(folder / "classification.tsv")
    deep = sum(path.count("/") >= 2 for path in calls["path"])
    summary = text(f"{deep:,} of the {len(calls['path']):,} sequences shown have a superfamily.")
    classes = ["/".join(path.split("/")[-2:]) for path in calls["path"]]
    return [section("Classes", summary, _counted(classes, "class", "sequences")), section("Sequences", table(calls))]


def curation_sections(folder: Path) -> list[Part]:
    kept, rejected = tsv(folder / "kept.tsv"), tsv(folder / "rejected.tsv")
    summary = f"{len(kept['id']):,} candidates are kept, in {len(set(kept['non_redundant_id'])):,} families."
    reasons = [reason for cell in rejected["reasons"] for reason in cell.split(",")]
    empty = [] if kept["id"] else ["No candidate is an intact LTR element, so the libraries are empty."]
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
