import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import RandomForestClassifier

from saltus.calling.forest import load_model, prior_shift, save_model
from saltus.errors import InputError
from saltus.formats.truth import Truth
from saltus.learning.train import IGNORED, label, to_arrays
from saltus.truth.evaluate import Site, score


@pytest.fixture
def trained():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(1500, 6)).astype(np.float32)
    labels = np.digitize(values[:, 0] + values[:, 1] * values[:, 2], [-0.5, 0.5])
    classifier = RandomForestClassifier(20, min_samples_leaf=2, random_state=0).fit(values[:700], labels[:700])
    forest = to_arrays(classifier, list("abcdef"), np.array([[1.0, 0], [1, 0]]))
    return classifier, forest, values


def test_a_stored_forest_votes_as_scikit_learn_does(trained, tmp_path):
    classifier, forest, values = trained
    save_model(tmp_path, {"insertions": forest}, {})
    votes = load_model(tmp_path)["insertions"].vote(dict(zip("abcdef", values.T, strict=True)))
    assert votes == pytest.approx(classifier.predict_proba(values), abs=1e-6)


def test_damaged_and_later_models_are_refused(trained, tmp_path):
    save_model(tmp_path, {"insertions": trained[1]}, {})
    (tmp_path / "forests.npz").write_bytes((tmp_path / "forests.npz").read_bytes()[:500])
    with pytest.raises(InputError, match="cannot be read"):
        load_model(tmp_path)
    (tmp_path / "card.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="later Saltus"):
        load_model(tmp_path)


def verdicts(true, false):
    """Exact probabilities from a score that is normal around 3 for events and 0 otherwise, at even odds."""
    rng = np.random.default_rng(3)
    present = 1 / (1 + np.exp(4.5 - 3 * np.concatenate([rng.normal(3, 1, true), rng.normal(0, 1, false)])))
    return 1 - present, present


def test_odds_fall_to_the_samples_own_ratio_of_true_to_false():
    assert prior_shift(*verdicts(200, 20_000), trained_ratio=1) == pytest.approx(0.01, rel=0.2)
    assert prior_shift(*verdicts(0, 2000), trained_ratio=1) < 0.002


def test_odds_stay_where_events_are_as_common_or_the_trained_ratio_is_unknown():
    assert prior_shift(*verdicts(3000, 1000), trained_ratio=1) == 1
    assert prior_shift(*verdicts(200, 20_000), trained_ratio=0) == 1
    assert prior_shift(*verdicts(0, 0), trained_ratio=1) == 1


def test_a_model_keeps_its_trained_ratio(trained, tmp_path):
    save_model(tmp_path, {"insertions": replace(trained[1], true_per_false=0.4)}, {})
    assert load_model(tmp_path)["insertions"].true_per_false == 0.4


TRUTH = [
    Truth("a", 1000, 1005, "insertion", "roo", genotype=1),
    Truth("a", 5000, 5005, "insertion", "ALU:Ya5", genotype=2),
    Truth("b", 1000, 1000, "insertion", "roo", genotype=2),
    Truth("a", 8000, 9000, "unsure", "."),
    Truth("b", 3000, 4000, "absent", "roo", genotype=1),
]


def test_scoring_follows_the_paper():
    calls = [
        Site("a", 1002, 1002, "roo", 1),
        Site("a", 1300, 1300, "roo", 1),  # a second call at one event is false
        Site("a", 5505, 5505, "ALU:Yb8", 1),  # just inside the window, with the wrong genotype
        Site("b", 1000, 1000, "copia", 2),
        Site("a", 8500, 8500, "roo", 1),  # counts neither way
    ]
    assert score("insertions", calls, TRUTH, 500) == {
        "events": 3,
        "found": 2,
        "false_calls": 2,
        "precision": 0.5,
        "recall": 0.6667,
        "f1": 0.5714,
        "genotypes_right": 0.5,
        "genotype_f1": 0.3333,
        "mean_breakpoint_error": 250,
        "within_5bp": 0.5,
    }


@pytest.mark.parametrize(("end", "found"), [(4100, 1), (4101, 0)])
def test_an_absence_needs_both_ends(end, found):
    assert score("absences", [Site("b", 3000, end, "roo", 1)], TRUTH, 500)["found"] == found


def test_each_event_labels_one_candidate():
    places = np.array([1003, 1080, 3000, 8100])
    table = pl.DataFrame({"contig": "a", "start": places, "end": places, "x_strength": 1.0})
    assert label("insertions", table, TRUTH).tolist() == [1, IGNORED, 0, IGNORED]
