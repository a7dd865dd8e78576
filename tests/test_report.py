"""The reports, in a real browser."""

import shutil

import numpy as np
import polars as pl
from conftest import ROOT, saltus
from handmade import ALU, MARKUP, ODD_FAMILY, ltr_element
from playwright.sync_api import expect

from saltus.formats.parquet import read_frame, write_frame


def section(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title, exact=True))


def opened(page, results):
    assert saltus("report", results).returncode == 0
    page.goto((results / "report.html").as_uri())


def test_a_cohorts_report_shows_its_calls_and_loads_nothing(page, joint):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((joint / "report.html").as_uri())
    expect(section(page, "Samples")).to_contain_text("4 insertions and 1 missing reference TEs in 5 samples.")
    expect(section(page, "Samples").locator("td:first-child")).to_have_text(["a", MARKUP, "c", "male", "pool"])
    calls = section(page, "Calls")
    calls.get_by_role("searchbox").fill("hat 19999")
    expect(calls.locator("td:nth-child(5)")).to_have_text([ODD_FAMILY])
    expect(calls.locator("figure svg")).to_contain_text("inserted at chr1:19999")
    assert calls.locator("figure rect").count() > 20
    calls.get_by_role("searchbox").fill("")
    calls.locator("th", has_text="frequency").click()
    expect(calls.locator("td:nth-child(11)")).to_have_text(["0.143", "0.286", "0.4", "0.429", "0.571"])
    expect(section(page, "This run")).to_contain_text("saltus cohort")
    assert requests == [(joint / "report.html").as_uri()]


def test_a_report_of_100_000_calls_searches_and_draws_only_a_page(page, joint, tmp_path):
    shutil.copytree(joint / "cohort", tmp_path / "cohort")
    sites, about = read_frame(tmp_path / "cohort/sites.parquet")
    names = np.array([f"site{number}." for number in range(100_000)], object)
    write_frame(
        tmp_path / "cohort/sites.parquet",
        sites[np.arange(100_000) % len(sites)].with_columns(id=pl.Series(list(names))),
        about,
    )
    opened(page, tmp_path)
    calls = section(page, "Calls")
    expect(calls.get_by_role("status")).to_have_text("1 to 12 of 100,000", timeout=60_000)
    assert page.locator("*").count() < 3000
    calls.get_by_role("searchbox").fill("site99999.")
    expect(calls.locator("figure svg")).to_contain_text("bases missing")


def test_classifying_curating_and_training_have_reports(page, tmp_path):
    (tmp_path / "in.fa").write_text(f">alu\n{ALU}\n>ale\n{ltr_element('Copia/Ale', 5500)[0]}\n")
    saltus("classify", tmp_path / "in.fa", "--outdir", tmp_path / "classified")
    opened(page, tmp_path / "classified")
    expect(section(page, "Sequences")).to_contain_text("ClassI/SINE/7SL")
    saltus("curate-ltr", tmp_path / "in.fa", "--outdir", tmp_path / "curated")
    opened(page, tmp_path / "curated")
    expect(section(page, "Library")).to_contain_text("1 candidates are kept")
    expect(section(page, "Rejected").locator("td").nth(1)).to_have_text("alu")
    opened(page, shutil.copytree(ROOT / "assets/models/caller", tmp_path / "caller"))
    expect(section(page, "Accuracy")).to_contain_text("transpositions")
