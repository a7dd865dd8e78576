"""The web page, in a real browser."""

import re
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from handmade import ALPHA, ALU
from playwright.sync_api import expect

MARKUP = "<img/src=x/onerror=alert(1)>"
FASTA = f">alu\n{ALU}\n>{MARKUP}\nACGT\n>satellite\n{ALPHA * 12}\n"


@pytest.fixture(scope="module")
def address():
    command = [Path(sys.executable).with_name("saltus"), "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        yield re.search(r"http://127\.0\.0\.1:\d+/", server.stderr.readline())[0]
        server.terminate()


def test_paste_upload_filter_inspect_and_download(address, page, tmp_path):
    page.goto(address)
    page.fill("#text", FASTA)
    page.click("#classify")
    expect(page.locator("#rows td:first-child")).to_have_text(["alu", MARKUP, "satellite"], timeout=30_000)
    expect(page.locator("#scores tr").nth(2)).to_contain_text("ClassI/SINE/7SL")
    page.locator("#rows tr").nth(2).click()
    expect(page.locator("#scores tr").nth(1)).to_contain_text("NonTE/Satellite")
    page.fill("#least", "0.5")
    expect(page.locator("#count")).to_have_text("2 of 3 sequences")
    for name, expected in (("TSV", "alu\tClassI/SINE/7SL\t"), ("FASTA", f">alu#SINE/7SL\n{ALU}\n")):
        with page.expect_download() as download:
            page.get_by_role("link", name=name).click()
        assert expected in download.value.path().read_text()

    (tmp_path / "protein.fa").write_text(">p\nMLPQEEFILKQPEGF\n")
    page.set_input_files("#file", tmp_path / "protein.fa")
    page.click("#classify")
    expect(page.locator("#status")).to_contain_text("The input: p is not a DNA")
    expect(page.locator("#results")).to_be_hidden()


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("classify?threshold=0.5", {"Content-Length": "60000000"}, 413),
        ("classify?threshold=nan", {}, 400),
        ("classify?threshold=0.5", {"Content-Type": "text/plain"}, 404),
    ],
)
def test_bad_requests_are_refused(address, path, headers, status):
    request = urllib.request.Request(
        address + path, FASTA.encode(), {"Content-Type": "application/octet-stream"} | headers
    )
    with pytest.raises(urllib.error.HTTPError) as error:
        urllib.request.urlopen(request)
    assert error.value.code == status
