"""Pictures of a training run."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure


def plot_learning_curves(path: Path, history: list[dict[str, float]]) -> None:
    figure = Figure((9, 3.5), layout="constrained")
    losses, accuracy = figure.subplots(1, 2)
    epochs = range(1, len(history) + 1)
    for name in ("training_loss", "validation_loss"):
        losses.plot(epochs, [epoch[name] for epoch in history], marker=".", label=name.replace("_", " "))
    losses.set(xlabel="epoch", ylabel="loss")
    losses.legend()
    accuracy.plot(epochs, [epoch["validation_accuracy"] for epoch in history], marker=".")
    accuracy.set(xlabel="epoch", ylabel="validation accuracy")
    figure.savefig(path, dpi=110)


def plot_confusion(path: Path, confusion: list[dict[str, Any]]) -> None:
    truths = sorted({cell["truth"] for cell in confusion})
    calls = truths + sorted({cell["call"] for cell in confusion} - set(truths))
    counts = np.zeros((max(len(truths), 1), max(len(calls), 1)))
    for cell in confusion:
        counts[truths.index(cell["truth"]), calls.index(cell["call"])] = cell["sequences"]
    figure = Figure((4.5 + 0.2 * len(calls), 3.5 + 0.2 * len(truths)), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(len(calls)), calls, rotation=90, fontsize=7, parse_math=False)
    axes.set_yticks(range(len(truths)), truths, fontsize=7, parse_math=False)
    axes.set(xlabel="call", ylabel="truth")
    figure.colorbar(image, label="share of the true class", shrink=0.6)
    figure.savefig(path, dpi=110)
