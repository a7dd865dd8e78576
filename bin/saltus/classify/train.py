"""The one trainer."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from saltus import __version__
from saltus.classify.checkpoint import resume, save_checkpoint
from saltus.classify.decode import decode, log_probabilities
from saltus.classify.examples import Example, deal, group_examples
from saltus.classify.limits import DEFAULT_THRESHOLD
from saltus.classify.metrics import evaluate
from saltus.classify.model import NETWORKS, Classifier, choose_device, load_classifier, logits_of
from saltus.classify.networks.base import Network, Sampler
from saltus.classify.plots import plot_confusion, plot_learning_curves
from saltus.classify.taxonomy import Taxonomy, Tree, ancestry
from saltus.errors import InputError
from saltus.files import staged
from saltus.progress import Progress, log
from saltus.table import Array

FOLDS = 10  # one is for validation, and one for the test
WATCHED = 1500  # validation sequences that the learning curves follow
FINE_TUNING_RATE = 0.3


@dataclass(frozen=True)
class Recipe:
    network: str = "default"
    size: str = "small"
    split: str = "cluster"
    epochs: int | None = None
    least_examples: int = 10  # a class with fewer joins its parent
    base_model: Path | None = None
    seed: int = 1


def train(
    examples: list[Example],
    taxonomy: Taxonomy,
    recipe: Recipe,
    outdir: Path,
    device: str = "auto",
    about: dict[str, Any] | None = None,
    staging: Callable[[Path], AbstractContextManager[Path]] = staged,
) -> None:
    """Write a model and its report into `outdir`. A checkpoint that an unfinished run left there is taken up."""
    torch.manual_seed(recipe.seed)
    rng = np.random.default_rng(recipe.seed)
    classifier, examples = _prepare(examples, taxonomy, recipe, choose_device(device), rng)
    network, tree = classifier.network, classifier.tree
    groups = group_examples(examples, recipe.split)
    folds = deal(groups, FOLDS, rng)
    # The last folds get the smaller groups, so no single species or family dominates them.
    training, validation, test = (
        [examples[row] for row in np.flatnonzero(chosen)]
        for chosen in (folds < FOLDS - 2, folds == FOLDS - 2, folds == FOLDS - 1)
    )
    if not (validation and test):
        raise InputError(
            f"The sequences fall into fewer than {FOLDS} groups by {recipe.split}. Add more, or split otherwise."
        )

    digest = hashlib.sha256(json.dumps([asdict(recipe), __version__], default=str).encode())
    for example in examples:
        digest.update(example.sequence + f"{example.path}{example.species}{example.weight}".encode())
    with staging(outdir) as folder:
        checkpoint = outdir / "checkpoint.npz"
        sampler = network.sampler(training, groups[folds < FOLDS - 2], rng)
        history = _fit(network, sampler, training, validation, recipe, checkpoint, digest.hexdigest())
        _calibrate(network, validation)
        probabilities = classifier.predict([example.sequence for example in test])
        truths, leaves = [example.path for example in test], {tree.paths[node] for node in np.flatnonzero(tree.is_leaf)}
        results = {
            f"threshold_{at:g}": evaluate(truths, decode(probabilities, tree, at)[0], leaves)
            for at in (0, DEFAULT_THRESHOLD)
        }
        network.memorize(examples, groups)
        classifier.card.update(
            (about or {})
            | {
                "saltus": __version__,
                "classes": {
                    path: {name: taxonomy.spelling(path, name) for name in ("repeatmasker", "wicker")}
                    for path in tree.paths
                },
                "training": {
                    "sequences": len(training),
                    "validation": len(validation),
                    "test": len(test),
                    "split": recipe.split,
                },
                "results": {
                    name: {key: value for key, value in result.items() if key not in ("classes", "confusion")}
                    for name, result in results.items()
                },
            }
        )
        classifier.save(folder)
        (folder / "metrics.json").write_text(json.dumps({"history": history, "test": results}, indent=1) + "\n")
        plot_learning_curves(folder / "learning_curves.png", history)
        plot_confusion(folder / "confusion.png", results["threshold_0"]["confusion"])
    checkpoint.unlink()


def _prepare(
    examples: list[Example], taxonomy: Taxonomy, recipe: Recipe, device: torch.device, rng: np.random.Generator
) -> tuple[Classifier, list[Example]]:
    """A new or an inherited network, and the examples with the labels that it will learn."""
    base = load_classifier(recipe.base_model, device) if recipe.base_model else None
    kind = type(base.network) if base else NETWORKS[recipe.network]
    examples = kind.adapt(examples, taxonomy, rng)
    counts = Counter(step for example in examples for step in ancestry(example.path))
    classes = [path for path, count in counts.items() if count >= recipe.least_examples]
    tree = Tree([*classes, *(base.tree.paths if base else [])])
    if tree.is_leaf.sum() - ("Unknown" in tree.index) < 2:
        raise InputError(
            f"Fewer than two classes have {recipe.least_examples} sequences. Add more, or lower that limit."
        )
    nodes = {path: tree.nearest(path) for path in counts}
    examples = [
        replace(example, path=tree.paths[nodes[example.path]]) for example in examples if nodes[example.path] >= 0
    ]
    if recipe.base_model:
        return load_classifier(recipe.base_model, device, classes), examples
    if recipe.size not in kind.sizes:
        raise InputError(
            f"The network {recipe.network} has no size {recipe.size}. Choose from {', '.join(kind.sizes)}."
        )
    config = kind.sizes[recipe.size]
    return Classifier(kind(tree, config).to(device), {"network": recipe.network, "config": config}), examples


def _targets(examples: list[Example], tree: Tree) -> Tensor:
    return torch.tensor([tree.index[example.path] for example in examples])


def _losses(logits: Tensor, targets: Tensor, tree: Tree) -> Tensor:
    """Cross-entropy down to wherever the label stops."""
    return -log_probabilities(logits, tree).gather(1, targets[:, None])[:, 0]


def _fit(
    network: Network,
    sampler: Sampler,
    training: list[Example],
    validation: list[Example],
    recipe: Recipe,
    checkpoint: Path,
    run: str,
) -> list[dict[str, float]]:
    config, tree, device = network.config, network.tree, network.temperature.device
    epochs, size = recipe.epochs or config["epochs"], min(config["batch"], max(len(training) // 20, 4))
    peak = config["learning_rate"] * (FINE_TUNING_RATE if recipe.base_model else 1)
    targets = _targets(training, tree)
    weights = (
        torch.tensor([example.weight for example in training])
        * targets.bincount()[targets] ** -network.class_weight_power
    )
    weights /= weights.mean()
    watched = validation[:: -(-len(validation) // WATCHED)]
    optimizer = torch.optim.AdamW(network.parameters(), peak, weight_decay=0.05, fused=True)
    history = resume(checkpoint, run, network, optimizer) if checkpoint.exists() else []
    lengths = np.array([len(example.sequence) for example in training])
    for epoch in range(len(history), epochs):
        # Seeded by the epoch, so that a resumed run ends where an unbroken one would.
        torch.manual_seed(recipe.seed + 1000 * (epoch + 1))
        rng = np.random.default_rng([recipe.seed, epoch])
        batches = _batches(lengths if config.get("pads") else np.zeros(len(training)), size, rng)
        progress, total = Progress(f"Epoch {epoch + 1} of {epochs}", "batches", len(batches)), 0.0
        network.train()
        for number, rows in enumerate(batches):
            done = (epoch + (number + 1) / len(batches)) / epochs
            optimizer.param_groups[0]["lr"] = peak * min(done / 0.05, (1 + math.cos(math.pi * done)) / 2)
            wanted = targets[rows].to(device)
            logits = network(tuple(part.to(device) for part in sampler(rows, rng)), wanted)
            loss = (_losses(logits, wanted, tree) * weights[rows].to(device)).mean()
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 2)
            optimizer.step()
            total += loss.item()
            progress.advance(1)
        history.append({"training_loss": total / len(batches)} | _validate(network, watched))
        log.info("  %s", ", ".join(f"{name.replace('_', ' ')} {value:.3f}" for name, value in history[-1].items()))
        save_checkpoint(checkpoint, run, network, optimizer, history)
    return history


def _batches(lengths: Array, size: int, rng: np.random.Generator) -> list[Array]:
    """Shuffled, but with sequences of about one length together."""
    order = np.argsort((lengths + 1) * rng.lognormal(0, 0.4, len(lengths)))
    batches = np.array_split(order, -(-len(order) // size))
    return [batches[number] for number in rng.permutation(len(batches))]


def _validate(network: Network, examples: list[Example]) -> dict[str, float]:
    logits = logits_of(network, [example.sequence for example in examples])
    calls = decode(log_probabilities(logits, network.tree).exp().numpy(), network.tree, 0)[0]
    return {
        "validation_loss": _losses(logits, _targets(examples, network.tree), network.tree).mean().item(),
        "validation_accuracy": float(
            np.mean([e.path in ancestry(call) for e, call in zip(examples, calls, strict=True)])
        ),
    }


def _calibrate(network: Network, examples: list[Example]) -> None:
    """Scale the logits so that probabilities hold on groups that training did not see."""
    logits, targets = logits_of(network, [example.sequence for example in examples]), _targets(examples, network.tree)
    weights = torch.tensor([example.weight for example in examples])
    scales = np.geomspace(0.7, 4, 30).tolist()
    network.temperature.fill_(
        min(scales, key=lambda scale: (_losses(logits / scale, targets, network.tree) @ weights).item())
    )
