"""PyTorch is most of an installation's size, and only the classifier needs it."""

import importlib
import importlib.util
import subprocess
import sys
from pathlib import Path

from saltus.progress import log

HOW_TO_INSTALL = "In a clone of Saltus, run: pip install '.[classify]'"


def provide_torch() -> bool:
    """Whether it can be imported. The environment that `make` built in a clone gets it now, if it lacks it."""
    clone = Path(sys.prefix).parent
    is_made = Path(__file__).is_relative_to(clone / "bin") and (clone / ".venv/installed").exists()
    if is_made and not importlib.util.find_spec("torch"):
        log.info("Installing PyTorch, which is needed to classify. This happens once, and takes 6 GB.")
        subprocess.run(["make", "--silent", "--directory", clone, "torch"], stdout=sys.stderr)
        importlib.invalidate_caches()
    return bool(importlib.util.find_spec("torch"))
