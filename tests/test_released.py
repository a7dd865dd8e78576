"""What the first release stored still opens whole.

`released/1` was made by commit 898da8b from a simulated sample: its features, a small model that was trained on them,
and in votes.json what that model then said of each candidate.
"""

import json
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from conftest import call, records

from saltus.calling.forest import load_model
from saltus.features.stored import StoredFeatures, feature_columns
from saltus.formats.truth import read_truth
from saltus.learning.train import Sample, Settings, train
from saltus.variant import Kind

RELEASED = Path(__file__).with_name("released") / "1"


def test_every_file_opens_with_all_its_values():
    frames = StoredFeatures.read(RELEASED / "features").frames
    for path in (RELEASED / "features").iterdir():
        stored = pq.read_table(path).to_pydict()
        assert list(frames[path.stem].to_dict(as_series=False).values()) == list(stored.values())
    assert "x_weak_te_clip_stack" in frames["insertions"].columns


@pytest.mark.parametrize("kind", Kind)
def test_the_model_says_of_the_features_what_it_said_then(kind):
    columns = feature_columns(StoredFeatures.read(RELEASED / "features").frames[kind]).columns
    expected = np.array(json.loads((RELEASED / "votes.json").read_text())[kind])
    assert load_model(RELEASED / "model")[kind].predict(columns) == pytest.approx(expected, abs=1e-4)


def test_the_features_train_a_model_that_calls_as_the_released_one_does(sample, tmp_path):
    stored = Sample(StoredFeatures.read(RELEASED / "features"), read_truth(RELEASED / "truth.tsv"))
    train([stored], tmp_path / "model", Settings(trees=30), {}, RELEASED / "model")
    for model in (RELEASED / "model", tmp_path / "model"):
        assert call(sample, tmp_path, "--model", model).returncode == 0
        assert 42 <= sum(row[4] == "<INS:ME>" and row[6] == "PASS" for row in records(tmp_path / "s1.vcf.gz")) <= 56
