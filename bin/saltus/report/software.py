"""The versions of what does the work."""

import platform
from importlib import metadata

from saltus import __version__

PACKAGES = (
    *("numpy", "polars", "pyarrow", "biopython", "scikit-learn"),
    *("pysam", "minibwa", "cutadapt", "pyopal", "pyhmmer", "edlib"),
)


def software_versions() -> dict[str, str]:
    versions = {"saltus": __version__, "python": platform.python_version()}
    return versions | {package: metadata.version(package) for package in PACKAGES}
