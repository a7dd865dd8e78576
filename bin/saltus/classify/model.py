"""A trained classifier: storing it as arrays and a card, and running it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from saltus.classify.decode import log_probabilities
from saltus.classify.networks.base import Network
from saltus.classify.networks.create import Create, CreateCnn, CreateRnn
from saltus.classify.networks.default import DefaultNetwork
from saltus.classify.networks.inpactor import InpactorCnn, InpactorFnn
from saltus.classify.networks.teclass2 import TEclass2
from saltus.classify.taxonomy import Tree
from saltus.errors import InputError
from saltus.formats.model import read_model, write_model
from saltus.table import Array

NETWORKS: dict[str, type[Network]] = {
    "default": DefaultNetwork,
    "teclass2": TEclass2,
    "create": Create,
    "create-cnn": CreateCnn,
    "create-rnn": CreateRnn,
    "inpactor-fnn": InpactorFnn,
    "inpactor-cnn": InpactorCnn,
}
ARRAYS = "network.npz"


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("No CUDA device is available. Check the driver and the container's GPU flags, or use the CPU.")
    # TensorFloat-32 keeps too few digits for labels to agree with the CPU's.
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def logits_of(network: Network, sequences: Sequence[bytes]) -> Tensor:
    """Before calibration. Sequences of like length go together, which wastes little on padding."""
    order = np.argsort([len(sequence) for sequence in sequences], kind="stable")
    logits = torch.zeros(len(sequences), len(network.tree))
    network.eval()
    with torch.no_grad():
        for first in range(0, len(order), step := network.config["inference_batch"]):
            rows = order[first : first + step]
            inputs = network.encode([sequences[row] for row in rows])
            logits[rows] = network(tuple(part.to(network.temperature.device) for part in inputs)).cpu()
    return logits


@dataclass(frozen=True)
class Classifier:
    network: Network
    card: dict[str, Any]

    @property
    def tree(self) -> Tree:
        return self.network.tree

    @property
    def spellings(self) -> dict[str, dict[str, str]]:
        """Each class's RepeatMasker name and Wicker code."""
        return self.card["classes"]

    def predict(self, sequences: Sequence[bytes]) -> Array:
        """The calibrated probability of each node."""
        logits = logits_of(self.network, sequences).double() / self.network.temperature.item()
        return log_probabilities(logits, self.network.tree).exp().numpy()

    def save(self, folder: Path) -> None:
        arrays = {f"weights/{name}": tensor.cpu().numpy() for name, tensor in self.network.state_dict().items()}
        arrays |= {f"tables/{name}": array for name, array in self.network.tables().items()}
        write_model(folder, ARRAYS, self.card, arrays)


def load_classifier(folder: Path, device: torch.device, more_classes: Sequence[str] = ()) -> Classifier:
    """With `more_classes`, the network grows to hold them, for fine-tuning."""
    card, arrays = read_model(folder, ARRAYS)
    stored, tree = Tree(card["classes"]), Tree([*card["classes"], *more_classes])
    network = NETWORKS[card["network"]](tree, card["config"])
    nodes = np.array([tree.index[path] for path in stored.paths])
    state = network.state_dict()
    for name, tensor in state.items():
        if (array := arrays.get(f"weights/{name}")) is not None:
            tensor[nodes if "by_node" in name else ...] = torch.from_numpy(array)
    network.load_tables({name.removeprefix("tables/"): array for name, array in arrays.items()}, nodes)
    return Classifier(network.to(device).eval(), card)
