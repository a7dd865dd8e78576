"""A model is a folder of data: card.json, and one file of arrays."""

import json
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from saltus.errors import InputError, reading
from saltus.formats.versions import FORMAT_VERSION
from saltus.table import Array


def write_model(folder: Path, name: str, card: dict[str, Any], arrays: dict[str, Any]) -> None:
    np.savez_compressed(folder / name, **arrays)
    (folder / "card.json").write_text(json.dumps({"format_version": FORMAT_VERSION} | card, indent=1) + "\n")


def read_model(folder: Path, name: str) -> tuple[dict[str, Any], dict[str, Array]]:
    with reading(folder, f"Give a model folder that Saltus trained, with card.json and {name}."):
        try:
            card = json.loads((folder / "card.json").read_text())
            if card["format_version"] > FORMAT_VERSION:
                raise InputError(f"{folder} comes from a later Saltus. Upgrade Saltus.")
            with np.load(folder / name) as arrays:
                return card, dict(arrays)
        except (KeyError, TypeError, BadZipFile) as error:
            raise ValueError(error) from error
