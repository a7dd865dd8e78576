"""An output folder that is used again. The command line and the pipeline each meet the same cases."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pytest
from conftest import ROOT, call, call_cohort, records, saltus
from launch import ODD_NAME, nextflow

from saltus.errors import InputError
from saltus.outdir import run_results, sample_results

LIST = "saltus_files.json"


class Case(NamedTuple):
    """Files are given as their places and texts."""

    earlier: dict
    own: dict  # the user's, or those of a run that left no list
    new: dict
    stay: dict  # beside the new ones
    set_aside: dict
    inputs: tuple = ()


ODD = f"calls/{ODD_NAME} é[1].bed"
OLD_RUN = {"run.json": '{"versions": {"saltus": "0.1.0"}}', "calls/b.vcf.gz": "b", "calls/b.vcf.gz.tbi": "i"}
CASES = {
    "fewer [results]": Case(
        earlier={"calls/a.bed": "1", ODD: "b", "cohort/deep/c.tsv": "c", "same.bam": "s"},
        own={"calls/notes.txt": "n", "calls/mine.bed": "m", "earlier_runs/notes": "e"},
        new={"calls/a.bed": "2", "same.bam": "s"},
        stay={"calls/notes.txt": "n", "calls/mine.bed": "m", "earlier_runs/notes": "e"},
        set_aside={"calls/a.bed": "1", ODD: "b", "cohort/deep/c.tsv": "c"},
    ),
    "unchanged": Case({"a.bam": "a", ODD: "i"}, {}, {"a.bam": "a", ODD: "i"}, {}, {}),
    "a name of the user's": Case({}, {"report.html": "mine"}, {"report.html": "new"}, {}, {"report.html": "mine"}),
    "indexes": Case(
        earlier={"a.gz": "1", "a.gz.tbi": "i"},
        own={"a.gz.csi": "c"},
        new={"a.gz": "2", "a.gz.tbi": "i"},
        stay={},
        set_aside={"a.gz": "1", "a.gz.tbi": "i", "a.gz.csi": "c"},
    ),
    "results as inputs": Case(
        earlier={"model/card.json": "m", "a.bam": "a", "a.bam.csi": "i", "b.bam": "b", "library.fa": "old"},
        own={},
        new={"library.fa": "new"},
        stay={"model/card.json": "m", "a.bam": "a", "a.bam.csi": "i"},
        set_aside={"b.bam": "b", "library.fa": "old"},
        inputs=("model", "a.bam", "library.fa"),
    ),
    "no list": Case({}, OLD_RUN | {"calls/notes.txt": "n"}, {"calls/a.bed": "a"}, {"calls/notes.txt": "n"}, OLD_RUN),
    "no list and no report": Case(
        {}, {"features/b/absences.parquet": "f"}, {"a": "a"}, {}, {"features/b/absences.parquet": "f"}
    ),
    "not ours": Case({}, OLD_RUN | {"run.json": "{}"}, {"a": "a"}, OLD_RUN | {"run.json": "{}"}, {}),
}
# The new run's last file cannot be moved in, since the user has a file where it needs a folder.
BLOCKED = Case({"a": "1", "gone/b": "b"}, {"z": "mine"}, {"a": "2", "more/c": "c", "z/d": "d"}, {}, {})
OVER_AN_INPUT = Case({"a": "1"}, {"tes.bed": "mine"}, {"a": "2", "tes.bed": "new"}, {}, {}, inputs=("tes.bed",))

PUBLISHER = """
include { publish } from './publish'
workflow {
    new groovy.json.JsonSlurper().parseText(file('cases.json').text).each { name, inputs ->
        def outdir = file('.').resolve(name).resolve('out')
        def given = channel.fromList(inputs.collect { place -> outdir.resolve(place) })
        publish(channel.of([outdir.resolveSibling('new'), '']), given, outdir, 'copy')
    }
}
"""


def write(folder, files):
    for place, text in files.items():
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        (folder / place).write_text(text)


def contents(folder):
    """Empty folders count too."""
    paths = [path for path in folder.rglob("*") if path.is_file() or not any(path.iterdir())]
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in paths}


def prepare(folder, case):
    if case.earlier:
        with run_results(folder / "out") as results:
            write(results, case.earlier)
    write(folder / "out", case.own)
    write(folder / "new", case.new)
    return contents(folder / "out")


def by_command_line(folder, cases, succeeds=True):
    for name, case in cases.items():
        outdir = folder / name / "out"
        try:
            with run_results(outdir, [outdir / place for place in case.inputs]) as results:
                write(results, case.new)
        except (InputError, OSError) as error:
            assert not succeeds
            return str(error)
    assert succeeds


def by_pipeline(folder, cases, succeeds=True, launcher="nextflow"):
    shutil.copy(ROOT / "subworkflows/publish.nf", folder)
    write(
        folder,
        {"bin/saltus/result_names.json": (ROOT / "bin/saltus/result_names.json").read_text(), "main.nf": PUBLISHER},
    )
    (folder / "cases.json").write_text(json.dumps({name: case.inputs for name, case in cases.items()}))
    return nextflow(folder, project=folder / "main.nf", launcher=launcher, succeeds=succeeds)


def by_strict_pipeline(*arguments, **options):
    return by_pipeline(*arguments, **options, launcher="nextflow-strict")


@pytest.mark.parametrize("deliver", [by_command_line, by_pipeline, by_strict_pipeline])
def test_the_folder_describes_the_new_run_and_nothing_is_lost(tmp_path, deliver, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")  # for Java's file names
    for name, case in CASES.items():
        prepare(tmp_path / name, case)
    # An output folder may be a link to another disk.
    (tmp_path / "no list/out").rename(tmp_path / "elsewhere")
    (tmp_path / "no list/out").symlink_to(tmp_path / "elsewhere")
    os.utime(tmp_path / "unchanged/out/a.bam", (1000, 1000))
    deliver(tmp_path, CASES)
    for name, case in CASES.items():
        found = contents(tmp_path / name / "out")
        listed = json.loads(found.pop(LIST))["files"]
        expected = case.new | case.stay | {f"earlier_runs/1/{place}": text for place, text in case.set_aside.items()}
        assert found == {place: text.encode() for place, text in expected.items()}, name
        assert set(listed) == {*case.new, *case.stay} - (set(case.own) - set(case.new)), name
    assert (tmp_path / "unchanged/out/a.bam").stat().st_mtime == 1000


@pytest.mark.parametrize("deliver", [by_command_line, by_pipeline])
@pytest.mark.parametrize(("case", "cause"), [(BLOCKED, "out/z"), (OVER_AN_INPUT, "would overwrite the input")])
def test_results_that_cannot_be_delivered_leave_the_folder_as_it_was(tmp_path, deliver, case, cause):
    before = prepare(tmp_path / "case", case)
    assert cause in deliver(tmp_path, {"case": case}, succeeds=False)
    assert contents(tmp_path / "case/out") == before


def test_a_failed_run_leaves_the_folder_as_it_was(tmp_path):
    before = prepare(tmp_path, BLOCKED)
    with pytest.raises(KeyboardInterrupt), run_results(tmp_path / "out") as results:
        write(results, {"a": "2"})
        raise KeyboardInterrupt
    assert contents(tmp_path / "out") == before


def test_a_damaged_list_is_refused_before_any_work(tmp_path):
    (tmp_path / LIST).write_text('{"files": {"a')
    with pytest.raises(InputError, match=f"{LIST} is damaged"), run_results(tmp_path):
        pytest.fail("The run started.")


def test_samples_share_a_folder_at_the_same_time_and_each_earlier_result_is_kept(tmp_path):
    def run(name, text):
        with sample_results(tmp_path) as results:
            write(results, {f"{name}.bed": text})

    names = [f"s{number}" for number in range(20)]
    for text in "123":
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(run, names, text * len(names)))
    assert {path.name: path.read_text() for path in tmp_path.glob("*.bed")} == {f"{name}.bed": "3" for name in names}
    kept = [(path.stem, path.read_text()) for path in tmp_path.glob("earlier_runs/*/*")]
    assert sorted(kept) == sorted((name, text) for name in names for text in "12")


def test_calling_a_sample_again_touches_only_its_own_files(sample, called, tmp_path):
    earlier, others = {"s1.vcf.gz": "v", "s1.vcf.gz.csi": "i"}, {"s1.2.vcf.gz": "w", "s1.notes": "n"}
    write(tmp_path, earlier | others)
    assert "earlier_runs/1" in call(sample, tmp_path).stderr
    assert set(contents(tmp_path)) == {*contents(called), *others, *(f"earlier_runs/1/{name}" for name in earlier)}
    assert records(tmp_path / "s1.vcf.gz") == records(called / "s1.vcf.gz")


def test_a_cohort_is_genotyped_at_the_sites_of_the_run_that_it_replaces(cohort, joint, tmp_path):
    outdir = shutil.copytree(joint, tmp_path / "out")
    call_cohort(cohort, outdir, "--sites", outdir / "cohort/cohort.vcf.gz")
    assert not (outdir / "calls").exists()
    assert contents(outdir / "earlier_runs/1/calls") == contents(joint / "calls")
    assert "--sites" in (outdir / "run.json").read_text()
    assert (contents(outdir) | contents(outdir / "earlier_runs/1")).items() >= {
        (place, data) for place, data in contents(joint).items() if place != LIST
    }


def test_a_smaller_simulation_leaves_no_sample_of_the_larger(tmp_path):
    for samples in (2, 1):
        options = ["--length", 20_000, "--insertions", 2, "--depth", 1, "--samples", samples]
        assert saltus("simulate", *options, "--outdir", tmp_path).returncode == 0
    assert not list(tmp_path.glob("sample*"))
    assert (tmp_path / "earlier_runs/1/sample2/reads_1.fq.gz").exists() and (tmp_path / "reads_1.fq.gz").exists()


def test_a_report_that_was_added_later_leaves_with_its_run(joint, tmp_path):
    with run_results(tmp_path) as results:
        shutil.copytree(joint / "cohort", results / "cohort")
    assert saltus("report", tmp_path).returncode == 0
    with run_results(tmp_path) as results:
        write(results, {"a": "a"})
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "earlier_runs", LIST]


def test_results_are_delivered_with_only_a_copy_of_bin(tmp_path):
    """As in a task on the cloud, which has no assets/."""
    shutil.copytree(ROOT / "bin", tmp_path / "bin")
    program = """
from pathlib import Path
from saltus import outdir
assert Path(outdir.__file__).is_relative_to(Path.cwd())
with outdir.run_results(Path("results")) as folder:
    (folder / "scores.tsv").write_text("new")
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path / "bin", check=True)
    assert (tmp_path / "bin/results/scores.tsv").read_text() == "new"
