import json

import numpy as np
import pytest
import torch
from handmade import ALU, labelled_families

from saltus.assets import asset
from saltus.classify import train as trainer
from saltus.classify.examples import deal, group_examples, read_examples
from saltus.classify.model import load_classifier
from saltus.classify.predict import classify_file
from saltus.classify.taxonomy import Taxonomy
from saltus.classify.train import Recipe, train
from saltus.errors import InputError

TAXONOMY = Taxonomy(asset("taxonomy.tsv"))
LABELS = {"LTR/Gypsy": "ClassI/LTR/Gypsy", "LTR/Copia": "ClassI/LTR/Copia", "DNA/hAT-Ac": "ClassII/TIR/hAT"}
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    return read_examples(labelled_families(tmp_path_factory.mktemp("toy") / "in.fa", LABELS, 50), None, TAXONOMY)


def classify(model, fasta, folder, attributions=False):
    classify_file(fasta, load_classifier(model, CPU), 0, attributions, folder)
    header, *rows = (line.split("\t") for line in (folder / "classification.tsv").read_text().splitlines())
    return [dict(zip(header, row, strict=True)) for row in rows]


@pytest.mark.parametrize(
    "network", ["default", "teclass2", "create", "create-cnn", "create-rnn", "inpactor-fnn", "inpactor-cnn"]
)
def test_each_network_learns_and_reports(examples, tmp_path, network):
    epochs = 60 if network.startswith("inpactor") else 12  # theirs are one batch each
    train(examples, TAXONOMY, Recipe(network, epochs=epochs), tmp_path / "model")
    files = {path.name for path in (tmp_path / "model").iterdir()}
    assert files == {"card.json", "network.npz", "metrics.json", "learning_curves.png", "confusion.png"}
    metrics = json.loads((tmp_path / "model/metrics.json").read_text())
    assert len(metrics["history"]) == epochs and metrics["test"]["threshold_0"]["hF"] > 0.8
    rows = classify(
        tmp_path / "model", labelled_families(tmp_path / "new.fa", LABELS, 10, seed=1), tmp_path, network == "create"
    )
    assert sum(row["path"] == LABELS[row["input_label"]] for row in rows) >= 26
    if network == "create":
        assert all(float(row["cnn_weight"]) + float(row["rnn_weight"]) == pytest.approx(1, abs=0.002) for row in rows)
        sequence = (tmp_path / "new.fa").read_text().split("\n")[1]
        assert all(entry[:7] in sequence for entry in rows[0]["deciding_kmers"].split(",") if entry)
        assert rows[0]["deciding_positions"].startswith(("start+", "end-"))


def test_a_resumed_run_ends_where_an_unbroken_one_does(examples, tmp_path, monkeypatch):
    recipe = Recipe("create-rnn", epochs=3)
    train(examples, TAXONOMY, recipe, tmp_path / "unbroken")
    save = trainer.save_checkpoint

    def save_and_die(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(trainer, "save_checkpoint", save_and_die)
        train(examples, TAXONOMY, recipe, tmp_path / "broken")
    assert [path.name for path in (tmp_path / "broken").iterdir()] == ["checkpoint.npz"]
    with pytest.raises(InputError, match="other data or settings"):
        train(examples[1:], TAXONOMY, recipe, tmp_path / "broken")
    epochs = []
    monkeypatch.setattr(trainer, "save_checkpoint", lambda *arguments: epochs.append(save(*arguments)))
    train(examples, TAXONOMY, recipe, tmp_path / "broken")
    assert len(epochs) == 2
    with np.load(tmp_path / "broken/network.npz") as resumed, np.load(tmp_path / "unbroken/network.npz") as unbroken:
        assert all(np.array_equal(resumed[name], unbroken[name]) for name in unbroken)


def test_fine_tuning_adds_a_class_and_keeps_the_others(tmp_path):
    labels = ["ClassII/TIR/Novel", "Starship"]
    examples = read_examples(labelled_families(tmp_path / "in.fa", labels, 40), None, TAXONOMY)
    train(examples, TAXONOMY, Recipe(base_model=asset("models/classifier")), tmp_path / "model")
    with labelled_families(tmp_path / "new.fa", labels, 2, seed=1).open("a") as out:
        out.write(f">alu\n{ALU}\n")
    rows = classify(tmp_path / "model", tmp_path / "new.fa", tmp_path)
    assert [row["path"] for row in rows] == [labels[0], labels[0], labels[1], labels[1], "ClassI/SINE/7SL"]


def test_a_label_table_gives_labels_and_species_are_held_out_whole(tmp_path):
    fasta = labelled_families(tmp_path / "in.fa", ["x", "y"], 20)
    rows = [f"{kind}{n};{label};species {n % 10}" for kind, label in (("x", "RLC"), ("y", "Mine")) for n in range(20)]
    (tmp_path / "labels.csv").write_text("\n".join(["ID;Label;Species", *rows]))
    examples = read_examples(fasta, tmp_path / "labels.csv", TAXONOMY)
    assert [example.path for example in examples] == ["ClassI/LTR/Copia"] * 20 + ["Mine"] * 20
    folds = deal(group_examples(examples, "species"), 5, np.random.default_rng(0))
    assert len({(example.species, fold) for example, fold in zip(examples, folds, strict=True)}) == 10
    assert np.bincount(folds).tolist() == [8] * 5


def test_unlabelled_input_is_refused(tmp_path):
    (tmp_path / "in.fa").write_text(f">a#Unknown\n{ALU}\n>b\n{ALU}\n")
    with pytest.raises(InputError, match="fewer than two classes"):
        read_examples(tmp_path / "in.fa", None, TAXONOMY)
