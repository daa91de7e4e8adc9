"""The networks in training, their exponential moving average (EMA) and their optimizer."""

import copy
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from ultralytics.utils.torch_utils import ModelEMA

from uw_debris_perception.datasets.dataset import Dataset
from uw_debris_perception.networks.detector_network import DetectorNetwork
from uw_debris_perception.runtimes.model import Model
from uw_debris_perception.runtimes.weights import save_tensors, save_weights
from uw_debris_perception.training.config import Part, TrainingConfig
from uw_debris_perception.training.distributed import get_world_size
from uw_debris_perception.training.initialization import InitialModel
from uw_debris_perception.training.loader import Batch
from uw_debris_perception.training.objective import Objective
from uw_debris_perception.training.optimizer import Optimizer
from uw_debris_perception.training.teachers import Teachers


class TrainState:
    """Everything that an optimization step changes. In a process group, every rank must construct it.

    Args:
        initial: The networks, which are trained in place.
        teachers: The sources of targets besides the labels.
        config: The resolved settings.
        datasets: The training data.

    Attributes:
        device: This process's GPU, or the CPU.
        images_seen: The number of samples trained on, by all ranks.
    """

    def __init__(
        self, initial: InitialModel, teachers: Teachers, config: TrainingConfig, datasets: Sequence[Dataset]
    ) -> None:
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.images_seen = 0
        self._batch_size = config.batch
        self._detector = initial.detector
        self._trained = nn.ModuleDict()
        for name, network in (("detector", initial.detector), ("enhancer", initial.enhancer)):
            network.to(self.device).to(memory_format=torch.channels_last)
            if config.part in (name, Part.BOTH):
                self._trained[name] = network.train()
            else:
                network.eval().requires_grad_(False)
        if config.freeze:
            initial.detector.get_early_layers().eval().requires_grad_(False)
        if config.freeze_backbone:
            initial.detector.get_backbone().eval().requires_grad_(False)
        if teachers.is_original:
            # Statistics of the new images would shift every feature, whatever the weights retain.
            for layer in initial.detector.modules():
                if isinstance(layer, nn.BatchNorm2d):
                    layer.eval()
        self._original_share = config.original_share if teachers.is_original else 0
        self._original = copy.deepcopy(initial.detector) if self._original_share else None
        self._ema = ModelEMA(self._trained, decay=0.995, tau=100)  # Copied before the auxiliary modules are added.
        objective = Objective(initial, teachers, config, datasets, self.device)
        self._trained.update(dict(objective.auxiliary.items()))
        self._objective = DistributedDataParallel(objective) if get_world_size() > 1 else objective
        self._optimizer = Optimizer(self._trained, config.optimiser, objective.dtype)

    def train_step(self, batch: Batch, learning_rate: float) -> float:
        """Update the weights from this rank's part of a batch, and return its loss per image."""
        loss = self._objective(batch.to(self.device))
        self._optimizer.minimize_loss(loss * self._batch_size, learning_rate)
        self._ema.update(self._trained)
        self.images_seen += self._batch_size
        return loss.item()

    def get_averaged_networks(self) -> tuple[DetectorNetwork, nn.Module]:
        """Return the detector and the enhancer as they would be saved. An untrained enhancer is the identity."""
        networks = self._compute_final_networks()
        return networks.get("detector", self._detector), networks.get("enhancer", nn.Identity())

    def save_weights(self, model: Model) -> None:
        """Write each trained network to the model's directory."""
        for name, network in self._compute_final_networks().items():
            save_weights(network, model.get_weights_path(name))

    def save_checkpoint(self, path: Path) -> None:
        """Write the whole state atomically."""
        groups = {
            "trained": self._trained.state_dict(),
            "average": self._ema.ema.state_dict(),
            "optimiser": self._optimizer.state_dict(),
            "count": {"images": torch.tensor(self.images_seen), "steps": torch.tensor(self._ema.updates)},
        }
        save_tensors({f"{group}/{name}": value for group in groups for name, value in groups[group].items()}, path)

    def load_checkpoint(self, path: Path) -> None:
        """Restore the state that `save_checkpoint` wrote."""
        groups: defaultdict[str, dict[str, Tensor]] = defaultdict(dict)
        for key, value in load_file(path).items():
            group, name = key.split("/")
            groups[group][name] = value
        self._trained.load_state_dict(groups["trained"])
        self._ema.ema.load_state_dict(groups["average"])
        self._optimizer.load_state_dict(groups["optimiser"])
        self._ema.updates = int(groups["count"]["steps"])
        self.images_seen = int(groups["count"]["images"])

    def _compute_final_networks(self) -> dict[str, Any]:
        """Return the EMA of each trained network, with the detector interpolated towards the original."""
        networks = dict(self._ema.ema.items())
        if self._original:
            detector = networks["detector"] = copy.deepcopy(networks["detector"])
            for parameter, original_parameter in zip(detector.parameters(), self._original.parameters(), strict=True):
                parameter.lerp_(original_parameter.detach(), self._original_share)
        return networks
