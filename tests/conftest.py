import gzip
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from handmade import write_cohort
from hypothesis import settings
from playwright.sync_api import sync_playwright

from saltus.align.aligner import align, build_index
from saltus.simulate.sample import Design, simulate

ROOT = Path(__file__).parents[1]
SHARED = Path(os.environ.get("SALTUS_SHARED", ROOT.parent / "shared"))

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """The longest files start first, so that both workers end together."""
    longest = ["test_engines.py", "test_pipeline.py", "test_resume.py", "test_conventions.py", "test_install.py"]
    items.sort(key=lambda item: longest.index(item.path.name) if item.path.name in longest else len(longest))


def need(available, what):
    """Skip for want of a tool, except in CI, which must skip none."""
    if not available:
        (pytest.fail if os.environ.get("SALTUS_REQUIRE_TOOLS") else pytest.skip)(f"{what} is not available")


def need_tool(name):
    need(shutil.which(name), name)


def saltus(*arguments, **options):
    command = [Path(sys.executable).with_name("saltus"), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)


def call(folder, outdir, *extra, bam="reads.bam", reference="reference.fa", library="library.fa"):
    inputs = ["--bam", folder / bam, "--reference", folder / reference]
    inputs += ["--library", folder / library] if library else []
    return saltus("call", *inputs, "--outdir", outdir, *extra)


def records(vcf):
    with gzip.open(vcf, "rt") as lines:
        return [line.rstrip("\n").split("\t") for line in lines if not line.startswith("#")]


def rows_of(table):
    columns = (column.tolist() for column in table.columns.values())
    return [dict(zip(table.columns, row, strict=True)) for row in zip(*columns, strict=True)]


def aligned_sample(folder, design):
    simulate(design, folder)
    build_index(folder / "reference.fa", folder / "index", 1)
    align([(folder / "reads_1.fq.gz", folder / "reads_2.fq.gz")], folder / "index", "s1", folder / "reads.bam", 1)
    return folder


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    return aligned_sample(tmp_path_factory.mktemp("sample"), Design(seed=11, length=400_000, insertions=50))


@pytest.fixture(scope="session")
def called(sample, tmp_path_factory):
    """The results of the default run on `sample`."""
    outdir = tmp_path_factory.mktemp("called")
    result = call(sample, outdir)
    assert result.returncode == 0, result.stderr
    return outdir


def call_cohort(folder, outdir, *extra, library=True):
    inputs = ["--reference", folder / "reference.fa", *(["--library", folder / "library.fa"] if library else [])]
    result = saltus("cohort", folder / "samples.csv", *inputs, "--outdir", outdir, *extra)
    assert result.returncode == 0, result.stderr
    return outdir


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    return write_cohort(tmp_path_factory.mktemp("cohort"))


@pytest.fixture(scope="session")
def joint(cohort, tmp_path_factory):
    """The results of the default run on `cohort`."""
    return call_cohort(cohort, tmp_path_factory.mktemp("joint"))


@pytest.fixture
def page():
    """A real browser's page, which must end without script errors or dialogs."""
    need_tool("chromium")
    with sync_playwright() as playwright:
        page, faults = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        yield page
    assert faults == []


@pytest.fixture(scope="session")
def detect():
    if not (SHARED / "data" / "detect").exists():
        pytest.skip("the shared data is missing; set SALTUS_SHARED")
    return SHARED / "data" / "detect"
