"""Packing a report's data, script and style into one page."""

import base64
import gzip
import hashlib
import json
from pathlib import Path
from typing import Any

import polars as pl

from saltus.assets import asset
from saltus.errors import InputError
from saltus.files import new_folder
from saltus.report import others
from saltus.report.calls import cohort_sections, write_multiqc
from saltus.report.parts import section, table
from saltus.report.software import software_versions

# The file that shows each kind of result, its title, and its sections.
KINDS = {
    "samples.json": ("TE insertions", cohort_sections),
    "classification.tsv": ("Classified sequences", others.classification_sections),
    "kept.tsv": ("Curated LTR library", others.curation_sections),
    "feature_importances.tsv": ("Trained caller", others.caller_sections),
    "learning_curves.png": ("Trained classifier", others.classifier_sections),
}


def write_report(results: Path, folder: Path, parameters: dict[str, Any], templates: Path | None = None) -> None:
    """Write report.html and run.json, and for a cohort its MultiQC content."""
    found = next(
        (path for name in KINDS for path in (results / name, *results.glob(f"*/{name}")) if path.exists()), None
    )
    if found is None:
        raise InputError(f"{results} has no cohort, classification, curation or model. Give a folder of results.")
    title, sections = KINDS[found.name]
    if not parameters and (results / "run.json").exists():
        run = json.loads((results / "run.json").read_text())
    else:
        run = {
            "versions": software_versions(),
            "parameters": {name: value for name, value in parameters.items() if value is not None},
        }
    (folder / "run.json").write_text(json.dumps(run, indent=1) + "\n")
    about = [
        table(pl.DataFrame({name: list(values), "value": list(map(str, values.values()))}))
        for name, values in run.items()
        if values
    ]
    content = {"title": title, "sections": [*sections(found.parent), section("This run", *about)]}
    page, style, script = (
        ((templates or asset("report")) / name).read_text() for name in ("report.html", "report.css", "report.js")
    )
    # Users' text is only ever inside the compressed data, and the page may run no script but its own.
    filled = {
        "DATA": base64.b64encode(gzip.compress(json.dumps(content).encode(), 4, mtime=0)).decode(),
        "DIGEST": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    (folder / "report.html").write_text(page.format(STYLE=style, SCRIPT=script, **filled))
    if sections is cohort_sections:
        write_multiqc(found.parent, new_folder(folder / "multiqc"))
