"""Imports run one way, down the table in docs/architecture.md."""

import ast
import re
import sys
import tomllib
from importlib import metadata

import pytest
from conftest import ROOT

PACKAGE = ROOT / "bin/saltus"
LAYERS = re.findall(r"^\| `(\w+)/` \|", (ROOT / "docs/architecture.md").read_text(), re.M)


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def module_of(name):
    """The file that defines an imported name of the package."""
    parts = name.split(".")[1:]
    paths = (PACKAGE.joinpath(*parts[:length]).with_suffix(".py") for length in range(len(parts), 0, -1))
    return next((path for path in paths if path.exists()), None)


def own_imports(path):
    return {module for name in imports_of(path) if name.startswith("saltus.") and (module := module_of(name))}


def folder_of(path):
    return path.relative_to(PACKAGE).parts[0] if path.parent != PACKAGE else None


def test_no_folder_imports_from_one_above_it():
    assert sorted(LAYERS) == sorted(path.parent.name for path in PACKAGE.glob("*/__init__.py"))
    depth = {folder: number for number, folder in enumerate([*LAYERS, None])}
    upward = [
        f"{path.relative_to(PACKAGE)} imports {module.relative_to(PACKAGE)}"
        for path in PACKAGE.rglob("*.py")
        for module in own_imports(path)
        if depth[folder_of(module)] < depth[folder_of(path)]
    ]
    assert upward == []


@pytest.mark.parametrize(
    ("step", "module"),
    [("aligning", "align/aligner.py"), ("annotating", "library/reference.py"), ("scanning", "sample/collect.py")],
)
def test_resume_watches_all_the_code_that_a_slow_step_runs(step, module):
    watched = re.search(rf"{step} = withCode\(runtime, (.*)\)", (ROOT / "subworkflows/evidence.nf").read_text())[1]
    reached = {PACKAGE / module}
    while more := {module for path in reached for module in own_imports(path)} - reached:
        reached |= more
    assert set(map(folder_of, reached)) - {None} == set(ast.literal_eval(watched))


def test_the_code_that_forked_workers_run_has_no_polars():
    """Its threads do not survive a fork, and a worker that called it would hang."""
    in_workers = ("align", "alleles", "calling", "evidence", "features", "free", "genotyping")
    users = [path for folder in in_workers for path in (PACKAGE / folder).glob("*.py") if "polars" in imports_of(path)]
    assert users == [PACKAGE / "features/stored.py"]  # which only the parent calls


def test_every_imported_library_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    requirements = project["dependencies"] + project["optional-dependencies"]["classify"]
    declared = {re.match(r"[\w-]+", requirement)[0] for requirement in requirements}
    imported = {name.split(".")[0] for path in PACKAGE.rglob("*.py") for name in imports_of(path)}
    providers = metadata.packages_distributions()
    outside = imported - sys.stdlib_module_names - {"saltus"}
    assert {providers[name][0].lower().replace("_", "-") for name in outside} <= declared
