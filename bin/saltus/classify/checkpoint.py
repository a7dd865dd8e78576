"""The state of a training run after each epoch, as arrays."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch

from saltus.errors import InputError, reading


def save_checkpoint(
    path: Path, run: str, network: torch.nn.Module, optimizer: torch.optim.Optimizer, history: list[dict[str, float]]
) -> None:
    arrays: dict[str, Any] = {f"weights/{name}": tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
    for number, state in optimizer.state_dict()["state"].items():
        arrays |= {f"optimizer/{number}/{name}": tensor.cpu().numpy() for name, tensor in state.items()}
    unfinished = path.with_suffix(".part.npz")
    np.savez(unfinished, about=json.dumps({"run": run, "history": history}), **arrays)
    unfinished.replace(path)


def resume(path: Path, run: str, network: torch.nn.Module, optimizer: torch.optim.Optimizer) -> list[dict[str, float]]:
    """Restore both, and return the history so far. `run` is a digest of the data and the settings."""
    with reading(path, "Delete it to start afresh."), np.load(path) as arrays:
        about = json.loads(str(arrays["about"]))
        if about["run"] != run:
            raise InputError(f"{path} is from a run with other data or settings. Delete it, or choose another folder.")
        network.load_state_dict({name: torch.from_numpy(arrays[f"weights/{name}"]) for name in network.state_dict()})
        state: dict[int, dict[str, torch.Tensor]] = {}
        for key in arrays:
            if key.startswith("optimizer/"):
                _, number, name = key.split("/")
                state.setdefault(int(number), {})[name] = torch.from_numpy(arrays[key])
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return about["history"]
