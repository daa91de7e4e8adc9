"""Data-parallel training on the GPUs of one machine, with one torchrun process for each."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import distributed

from uw_debris_perception.core.errors import InputError

_INIT_METHOD_VARIABLE = "UW_DEBRIS_INIT_METHOD"
_TIMEOUT = timedelta(hours=2)  # The other ranks wait while rank 0 validates or exports.


def select_world_size(device_count: int | None, batch_size: int) -> int:
    """Return the number of processes to launch, which is 1 under torchrun.

    Args:
        device_count: The requested number, or None for one process for each GPU.
        batch_size: The batch size, summed over all processes.

    Raises:
        InputError: `device_count` exceeds `batch_size` or the number of GPUs.
    """
    if distributed.is_torchelastic_launched():
        return 1
    gpu_count = torch.cuda.device_count()
    world_size = device_count or max(1, min(gpu_count, batch_size))
    if world_size > batch_size:
        raise InputError(f"--batch {batch_size} must be at least --devices {world_size}")
    if 0 < gpu_count < world_size:
        raise InputError(f"--devices is {world_size}, but torch finds {gpu_count} GPU(s)")
    return world_size


def launch_processes(module: str, arguments: Sequence[str], world_size: int) -> int:
    """Run `python -m module arguments` in `world_size` processes, and return torchrun's exit status."""
    # The rendezvous uses files, because torch's TCP store listens on every network interface.
    with tempfile.TemporaryDirectory() as directory:
        environment = os.environ | {
            _INIT_METHOD_VARIABLE: f"file://{directory}/workers",
            "TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1",
            "GLOO_SOCKET_IFNAME": "lo",
            "NCCL_SOCKET_IFNAME": "lo",
        }
        options = [
            f"--nproc-per-node={world_size}",
            "--local-addr=127.0.0.1",
            "--rdzv-backend=c10d",
            "--rdzv-conf=store_type=file",
            f"--rdzv-endpoint={directory}/agent",
        ]
        command = [sys.executable, "-m", "torch.distributed.run", *options, "--module", "--", module, *arguments]
        return subprocess.run(command, env=environment, check=False).returncode


@contextmanager
def join_process_group() -> Iterator[None]:
    """Initialize the default process group if torchrun launched this process."""
    if not distributed.is_torchelastic_launched():
        yield
        return
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group(
        "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo",
        os.environ.get(_INIT_METHOD_VARIABLE),
        _TIMEOUT,
        world_size=int(os.environ["WORLD_SIZE"]),
        rank=int(os.environ["RANK"]),
    )
    try:
        yield
    finally:
        distributed.destroy_process_group()


def get_rank() -> int:
    """Return this process's rank. Only rank 0 writes files."""
    return distributed.get_rank() if distributed.is_initialized() else 0


def get_world_size() -> int:
    """Return the number of processes that share each batch."""
    return distributed.get_world_size() if distributed.is_initialized() else 1


def broadcast_flag(value: bool) -> bool:
    """Return rank 0's `value`. Every rank must call this."""
    flag = torch.tensor(int(value))
    if distributed.is_initialized():
        distributed.broadcast(flag, 0)
    return bool(flag)
