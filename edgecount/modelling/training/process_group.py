"""The processes of one run under torchrun. Alone, all of this does nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import distributed, nn

T = TypeVar("T")


@dataclass(frozen=True)
class ProcessGroup:
    """This process's place among those of the run, and its device."""

    rank: int
    size: int
    device: torch.device

    @property
    def leads(self) -> bool:
        """Only the leader reads or writes the run's folder, so machines need not share a disk."""
        return self.rank == 0

    def leaders(self, value: T) -> T:
        """Gives every process the value that the leader passed."""
        holder = [value]
        if self.size > 1:
            distributed.broadcast_object_list(holder)
        return holder[0]

    def agree_on(self, value: object) -> bool:
        """Says whether every process passed an equal value."""
        values: list[Any] = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value)
        return all(other == value for other in values)

    def shared(self, network: nn.Module) -> nn.Module:
        """Gives the network, with its gradients averaged over the group."""
        return nn.parallel.DistributedDataParallel(network) if self.size > 1 else network


@contextmanager
def joined_group() -> Iterator[ProcessGroup]:
    """Joins the other processes that torchrun has started, if there are any."""
    size, device = int(os.environ.get("WORLD_SIZE", 1)), torch.device("cpu")
    if torch.cuda.is_available():
        torch.cuda.set_device(device := torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0))))
    if size == 1:
        yield ProcessGroup(0, 1, device)
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield ProcessGroup(distributed.get_rank(), size, device)
    finally:
        distributed.destroy_process_group()
