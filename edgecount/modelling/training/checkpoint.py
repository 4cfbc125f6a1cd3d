"""All that a killed run needs to carry on, in one safetensors file. Nothing is pickled."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.optim import Optimizer

from edgecount.common.errors import EdgecountError
from edgecount.common.files import write_whole

CHECKPOINT_NAME = "checkpoint.safetensors"
FORMAT_VERSION = 2
"""Format 1 had no foliage vote in the edge networks, which then begins as it does in a new run."""

_DIGESTS = ("data", "labels")


@dataclass
class TrainingState:
    """How far a run has come, over all of its starts."""

    steps: int = 0
    seconds: float = 0.0
    history: list[dict[str, float]] = field(default_factory=list)
    """Rows of the training curves."""


@dataclass
class Checkpoint:
    """The file that a run's networks, optimisers and state are saved in."""

    path: Path
    run: dict[str, Any]
    """The settings and data that make this run the one that it is."""
    modules: dict[str, nn.Module]
    optimisers: dict[str, Optimizer]

    def save(self, progress: TrainingState) -> None:
        """Writes all that resuming needs."""
        tensors = {
            f"{part}/{name}": value
            for part, module in self.modules.items()
            for name, value in module.state_dict().items()
        } | {
            f"{part}/{index}/{name}": value
            for part, optimiser in self.optimisers.items()
            for index, state in optimiser.state_dict()["state"].items()
            for name, value in state.items()
        }
        header = {"format_version": FORMAT_VERSION, "run": self.run, "progress": asdict(progress)}
        packed = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
        write_whole(self.path, safetensors.torch.save(packed, {"edgecount": json.dumps(header)}))

    def load(self, data: bytes) -> TrainingState:
        """Restores the networks and optimisers, and gives the state.

        `data` is the file's, which under torchrun only the leader has.
        """
        parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
        try:
            for key, tensor in safetensors.torch.load(data).items():
                part, name = key.split("/", 1)
                parts[part][name] = tensor.clone()
            metadata = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]
            header = json.loads(metadata["edgecount"])
        except (SafetensorError, KeyError, ValueError) as error:
            raise EdgecountError(
                f"it is not a whole checkpoint ({error}). Train into another --out.", self.path
            ) from error
        self._check_same_run(header)
        for part, module in self.modules.items():
            module.load_state_dict(module.state_dict() | parts[part])
        saved = {
            id(w)
            for name, w in self.modules["network"].named_parameters()
            if name in parts["network"]
        }
        for part, optimiser in self.optimisers.items():
            weights = [weight for group in optimiser.param_groups for weight in group["params"]]
            places = [place for place, weight in enumerate(weights) if id(weight) in saved]
            state: dict[int, dict[str, Tensor]] = defaultdict(dict)
            for key, value in parts[part].items():
                index, name = key.split("/")
                state[places[int(index)]][name] = value
            optimiser.load_state_dict(optimiser.state_dict() | {"state": dict(state)})
        return TrainingState(**header["progress"])

    def _check_same_run(self, header: dict[str, Any]) -> None:
        if header["format_version"] > FORMAT_VERSION:
            raise EdgecountError("it is from a newer edgecount. Upgrade edgecount.", self.path)
        before = header["run"]
        for name, now in json.loads(json.dumps(self.run)).items():
            if before.get(name, now) != now:  # release 0.1.0 kept no digest of the labels
                change = f"whose {name} was {before[name]}, and is now {now}"
                if name in _DIGESTS:
                    change = "on other photos or labels than these, which may have been corrected"
                raise EdgecountError(
                    f"it holds a run {change}. Repeat that run's command to resume it, or train"
                    " into another --out, with --from this folder to keep what it has learnt.",
                    self.path.parent,
                )
