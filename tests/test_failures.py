"""A failed run says what failed, and ends with a status that tells the pipeline whether to try again."""

import errno
import os
import re
import resource
import signal
import subprocess
import sys
import time
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import pytest
from conftest import ROOT

from saltus.cli.failures import explain
from saltus.errors import InputError, ProgramError, reading
from saltus.files import scratch
from saltus.formats.samtools import run_samtools, running_samtools, samtools

RETRIED = re.search(r"exitStatus in \[(.*?)\]", (ROOT / "conf/base.config").read_text())[1].split(", ")


def system_error(code, *file):
    return OSError(code, os.strerror(code), *file)


@pytest.mark.parametrize(
    ("error", "words", "status"),
    [
        (system_error(errno.EACCES, "a.bam"), "a.bam: Permission denied. Check the permissions.", 1),
        (system_error(errno.EIO, "a.bam"), "a.bam: Input/output error.", 1),
        (system_error(errno.EMFILE, "a.bam"), "ulimit -n", 1),
        (OSError("truncated file"), "truncated file.", 1),
        (ProgramError("samtools sort", 1, "bad header"), "samtools sort failed with status 1: bad header.", 1),
        (subprocess.CalledProcessError(2, samtools("view", "a.bam")), "samtools view failed with status 2", 1),
        (subprocess.CalledProcessError(-9, samtools("view", "a.bam")), "samtools view was killed (SIGKILL)", 137),
        (ProgramError("samtools sort", -signal.SIGSEGV, ""), "signal 11 (Segmentation fault)", 139),
        (ProgramError("samtools sort", -signal.SIGTERM, ""), "signal 15", 143),
        (ProgramError("samtools sort", 1, "couldn't allocate memory for bam_mem"), "more memory", 137),
        (BrokenProcessPool(), "A process was killed", 137),
        (MemoryError(), "ran out of memory", 137),
        (system_error(errno.ENOMEM), "ran out of memory", 137),
    ],
)
def test_other_failures_do_not_blame_the_disk(error, words, status):
    failure = explain(error)
    assert words in failure.message and "disk" not in failure.message
    assert failure.status == status
    assert (str(status) in RETRIED) == (status != 1)


@pytest.mark.parametrize(
    "error",
    [
        system_error(errno.ENOSPC),
        ProgramError("samtools sort", 1, "failed writing to x.bam: No space left on device"),
        RuntimeError("No space left on device (os error 28)"),
        InputError("a.bam cannot be decoded (samtools sort: failed writing: No space left on device)"),
    ],
)
def test_a_full_disk_is_named_by_its_folder_and_no_input_is_blamed(tmp_path, error):
    with pytest.raises(OSError) as raised, scratch(tmp_path), reading(tmp_path, "Copy it again."):
        raise error
    assert explain(raised.value).message.startswith(f"{tmp_path}: No space left on device. The disk is full.")


@pytest.mark.parametrize("full", [True, False])
def test_a_write_that_fails_without_a_cause_blames_the_disk_only_if_it_is_full(tmp_path, monkeypatch, full):
    def fill(_):
        raise system_error(errno.ENOSPC)

    if full:
        monkeypatch.setattr(os, "fsync", fill)
    with pytest.raises(OSError) as raised, scratch(tmp_path):
        raise OSError("writing failed")
    assert ("disk is full" in explain(raised.value).message) == full


def test_a_fault_of_our_own_keeps_its_traceback():
    assert explain(IndexError()) is None


def test_samtools_own_message_is_passed_on(tmp_path):
    with pytest.raises(ProgramError) as raised:
        run_samtools("view", tmp_path / "gone.bam")
    assert re.match(r"samtools view failed with status 1: .*gone\.bam.*No such file", explain(raised.value).message)


def test_a_killed_decoder_is_not_taken_for_a_damaged_file(sample):
    with (
        pytest.raises(ProgramError) as raised,
        running_samtools("view", "-u", sample / "reads.bam", stdout=subprocess.PIPE) as decoder,
    ):
        decoder.kill()
        decoder.stdout.read()
        raise InputError("truncated")
    assert raised.value.status == -signal.SIGKILL


def start_aligning(sample, folder, **options):
    fastq = [sample / f"reads_{mate}.fq.gz" for mate in (1, 2)]
    command = [
        sys.executable,
        ROOT / "bin/align_reads.py",
        *fastq,
        "--files-per-lane",
        "2",
        "--index",
        sample / "index",
    ]
    command += ["--output", "sample.bam", "--threads", "2"]
    return subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(("child", "words"), [(0, "samtools sort was killed"), (1, "A process was killed")])
def test_a_kill_during_alignment_ends_the_step_for_a_retry(sample, tmp_path, child, words):
    with start_aligning(sample, tmp_path) as step:
        while len(children := Path(f"/proc/{step.pid}/task/{step.pid}/children").read_text().split()) < 3:
            assert step.poll() is None
            time.sleep(0.01)
        os.kill(int(children[child]), signal.SIGKILL)
        assert words in step.communicate(timeout=60)[1]
    assert step.returncode == 137
    assert list(tmp_path.iterdir()) == []


def test_samtools_out_of_room_names_the_limit(sample, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    with start_aligning(sample, tmp_path, preexec_fn=limit) as step:
        assert f"Error: {tmp_path}: File too large. Raise the limit" in step.communicate(timeout=60)[1]
    assert step.returncode == 1
