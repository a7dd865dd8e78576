import signal
import subprocess
import sys

import pytest

from saltus.parallel import forked_map

KILLED = """
import os, signal
from saltus.parallel import forked_map
for _ in forked_map(abs, range(100), 3):
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_workers_end_with_a_killed_parent():
    # Its output ends only when every worker has let go of the pipe.
    assert subprocess.run([sys.executable, "-c", KILLED], capture_output=True, timeout=60).returncode == -signal.SIGKILL


def test_two_maps_at_once_each_run_their_own_function():
    doubled, negated = forked_map(lambda x: 2 * x, range(20), 2), forked_map(lambda x: -x, range(20), 2)
    assert list(zip(doubled, negated, strict=True)) == [(2 * x, -x) for x in range(20)]


def test_a_workers_error_reaches_the_parent():
    with pytest.raises(ZeroDivisionError):
        list(forked_map(lambda x: 1 / x, [2, 1, 0], 2))


# Item 0 takes minutes. The worker of item 1 is killed at work, or else while it sends a result of 200 MB.
WORKER_KILLED = """
import os, signal, sys, time
from multiprocessing.connection import Connection
from saltus.cli import run
from saltus.parallel import forked_map

def half_sent(pipe, _):
    os.write(pipe.fileno(), (200_000_000).to_bytes(4) + bytes(1000))
    os.kill(os.getpid(), signal.SIGKILL)

def work(item):
    if item == 0:
        time.sleep(300)
    if sys.argv[1] == "working":
        os.kill(os.getpid(), signal.SIGKILL)
    Connection._send_bytes = half_sent

run(lambda: list(forked_map(work, range(9), 2)))
"""


@pytest.mark.parametrize("moment", ["working", "sending"])
def test_a_killed_worker_ends_the_run_with_the_status_for_a_retry(moment):
    assert subprocess.run([sys.executable, "-c", WORKER_KILLED, moment], timeout=60).returncode == 137
