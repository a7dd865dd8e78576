"""The one evaluator."""

from collections import Counter
from typing import Any

from sklearn.metrics import matthews_corrcoef

from saltus.classify.taxonomy import SUPERFAMILY, UNKNOWN, ancestry, cut


def _share(part: float, whole: float) -> float:
    return round(part / whole, 4) if whole else 0.0


def hierarchical(truths: list[str], calls: list[str]) -> dict[str, float]:
    """CREATE's hP, hR and hF. A call is judged only as deep as its truth goes."""
    shared = called = true = 0
    for truth, call in zip(truths, calls, strict=True):
        expected = set(ancestry(truth))
        given = set(ancestry(cut(call, len(expected)))) - {UNKNOWN}
        shared, called, true = shared + len(expected & given), called + len(given), true + len(expected)
    return {"hP": _share(shared, called), "hR": _share(shared, true), "hF": _share(2 * shared, called + true)}


def kind(path: str) -> str:
    """TE, gene or tandem repeat: CREATE's three-way question."""
    return cut(path, 2) if path.startswith("NonTE") else path if path == UNKNOWN else "TE"


def evaluate(truths: list[str], calls: list[str], leaves: set[str]) -> dict[str, Any]:
    """The flat figures count the sequences whose truth is one of the model's `leaves`."""
    known = [(truth, call) for truth, call in zip(truths, calls, strict=True) if truth != UNKNOWN]
    pairs = [(truth, call) for truth, call in known if truth in leaves]
    confusion = Counter(pairs)
    true, called = Counter(truth for truth, _ in pairs), Counter(call for _, call in pairs)
    classes = {
        path: {
            "sequences": count,
            "precision": _share(confusion[path, path], called[path]),
            "recall": _share(confusion[path, path], count),
            "f1": _share(2 * confusion[path, path], count + called[path]),
        }
        for path, count in sorted(true.items())
    }
    deep = [
        cut(t, SUPERFAMILY) == cut(c, SUPERFAMILY)
        for t, c in known
        if min(t.count("/"), c.count("/")) >= SUPERFAMILY - 1
    ]
    return {
        "sequences": len(known),
        "accuracy": _share(sum(truth == call for truth, call in pairs), len(pairs)),
        "macro_f1": _share(sum(scores["f1"] for scores in classes.values()), len(classes)),
        "weighted_f1": _share(sum(scores["f1"] * scores["sequences"] for scores in classes.values()), len(pairs)),
        "mcc": round(float(matthews_corrcoef(*zip(*pairs, strict=True))), 4) if len(true) > 1 else 0.0,
        "superfamily_precision": _share(sum(deep), len(deep)),
        **hierarchical([truth for truth, _ in known], [call for _, call in known]),
        "te_gene_or_tandem_accuracy": _share(sum(kind(truth) == kind(call) for truth, call in known), len(known)),
        "classes": classes,
        "confusion": [
            {"truth": truth, "call": call, "sequences": count} for (truth, call), count in sorted(confusion.items())
        ],
    }
