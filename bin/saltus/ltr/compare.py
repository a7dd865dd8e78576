"""InpactorDB's comparison of data sets: do eight learners do better on some than on others?"""

import json
import warnings
from collections import Counter, defaultdict
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from saltus.classify.examples import Example
from saltus.classify.frequencies import fit_reduction, kmer_frequencies
from saltus.errors import InputError
from saltus.formats.text import write_rows
from saltus.progress import Progress

FOLDS = 10
COMPONENTS = 200


def learners(seed: int) -> dict[str, Any]:
    return {
        "LR": LogisticRegression(max_iter=300),
        "LDA": LinearDiscriminantAnalysis(),
        "KNN": KNeighborsClassifier(),
        "MLP": MLPClassifier(random_state=seed),
        "RF": RandomForestClassifier(random_state=seed),
        "DT": DecisionTreeClassifier(random_state=seed),
        "NB": GaussianNB(),
        "SVC": SVC(),
    }


def balanced_subsets(sets: dict[str, list[Example]], seed: int) -> dict[str, list[Example]]:
    """Of each class, every set keeps as many as the set that has fewest. A class that cannot fill the folds is out."""
    counts = [Counter(example.path for example in examples) for examples in sets.values()]
    sizes = {path: size for path in sorted(counts[0]) if (size := min(count[path] for count in counts)) >= FOLDS}
    if len(sizes) < 2:
        raise InputError(f"{', '.join(sets)} share fewer than two classes with {FOLDS} sequences each. Add more.")
    rng = np.random.default_rng(seed)
    subsets: dict[str, list] = defaultdict(list)
    for name, examples in sets.items():
        for path, size in sizes.items():
            of_class = [example for example in examples if example.path == path]
            subsets[name] += [of_class[row] for row in rng.permutation(len(of_class))[:size]]
    return subsets


def cross_validate(examples: list[Example], seed: int) -> dict[str, list[float]]:
    """Each learner's macro F1 in each fold. The scaling and the PCA see only the fold's training part."""
    features, labels = kmer_frequencies([e.sequence for e in examples]), np.array([e.path for e in examples])
    scores = defaultdict(list)
    for training, test in StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(features, labels):
        reduced = fit_reduction(features[training], min(COMPONENTS, len(training) // 3)).transform(features)
        for name, learner in learners(seed).items():
            with warnings.catch_warnings(action="ignore"):  # of fits that stop at their limit of iterations
                calls = learner.fit(reduced[training], labels[training]).predict(reduced[test])
            scores[name].append(float(f1_score(labels[test], calls, average="macro")))
    return scores


def differences(scores: dict[str, list[float]]) -> dict[str, Any]:
    """Kruskal-Wallis over all sets, then Mann-Whitney for each pair with Bonferroni's correction."""
    pairs = list(combinations(scores, 2))
    alike = len({score for values in scores.values() for score in values}) == 1
    statistic, p = (0.0, 1.0) if alike else stats.kruskal(*scores.values())
    p_values = [1.0 if alike else stats.mannwhitneyu(scores[one], scores[other]).pvalue for one, other in pairs]
    return {
        "mean_f1": {name: float(np.mean(values)) for name, values in scores.items()},
        "kruskal_wallis": {"statistic": float(statistic), "p": float(p)},
        "pairs": [
            {"sets": pair, "p_bonferroni": min(float(p) * len(pairs), 1)}
            for pair, p in zip(pairs, p_values, strict=True)
        ],
    }


def compare_sets(sets: dict[str, list[Example]], folder: Path, seed: int) -> None:
    subsets, results = balanced_subsets(sets, seed), {}
    for name, examples in subsets.items():
        Progress(f"Cross-validating on {len(examples)} sequences of {name}", "folds")
        results[name] = cross_validate(examples, seed)
    rows = [
        [name, learner, fold, f"{score:.4f}"]
        for name, by_learner in results.items()
        for learner, scores in by_learner.items()
        for fold, score in enumerate(scores, 1)
    ]
    write_rows(folder / "f1.tsv", [["set", "algorithm", "fold", "macro_f1"], *rows])
    pooled = {name: [score for scores in result.values() for score in scores] for name, result in results.items()}
    classes = Counter(example.path for example in next(iter(subsets.values())))
    (folder / "comparison.json").write_text(json.dumps({"classes": classes} | differences(pooled), indent=1) + "\n")
