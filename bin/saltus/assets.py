"""The data files that ship with Saltus."""

from pathlib import Path


def asset(name: str) -> Path:
    package = Path(__file__).parent
    installed = package / "shipped"  # where a wheel has the checkout's assets
    return (installed if installed.exists() else package.parents[1] / "assets") / name
