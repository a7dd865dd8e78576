import signal
import subprocess
import sys

KILLED = """
import os, signal
from saltus.parallel import forked_map
for _ in forked_map(abs, range(100), 3):
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_workers_end_with_a_killed_parent():
    # Its output ends only when every worker has let go of the pipe.
    assert subprocess.run([sys.executable, "-c", KILLED], capture_output=True, timeout=60).returncode == -signal.SIGKILL
