"""The optimizers and the learning rate schedule."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from uw_debris_perception.training.config import Decay, OptimizerName, TrainingConfig

_WARMUP_FRACTION = 0.03
_LINEAR_DECAY_FRACTION = 0.7
_MIN_LEARNING_RATE_FACTOR = 0.01
_WEIGHT_DECAY = 0.05
_MOMENTUM = 0.9
_MAX_GRADIENT_NORM = 10.0


def compute_learning_rate(config: TrainingConfig, images_seen: int) -> float:
    """Return the learning rate of the step that starts at `images_seen`. The linear decay follows a plateau."""
    progress = images_seen / config.images
    if config.decay == Decay.COSINE:
        decay_factor = (1 + math.cos(math.pi * progress)) / 2
    else:
        decay_factor = min(1.0, (1 - progress) / _LINEAR_DECAY_FRACTION)
    return config.rate * max(_MIN_LEARNING_RATE_FACTOR, min(progress / _WARMUP_FRACTION, decay_factor))


class Muon(torch.optim.Optimizer):
    """Muon for channels-last convolution kernels, computed in `dtype`.

    `torch.optim.Muon` takes only matrices and always uses bfloat16, which some CPUs run 40 times slower.
    """

    def __init__(self, kernels: Iterable[Tensor], dtype: torch.dtype) -> None:
        super().__init__(kernels, {"lr": 0.0})
        self._dtype = dtype

    def step(self) -> None:  # type: ignore[override]
        """Update every kernel from its gradient."""
        learning_rate = self.param_groups[0]["lr"]
        for kernel in self.param_groups[0]["params"]:
            state = self.state[kernel]
            if not state:
                state["momentum"] = torch.zeros_like(kernel)
            direction = kernel.grad.lerp(state["momentum"].lerp_(kernel.grad, 1 - _MOMENTUM), _MOMENTUM)
            update = _orthogonalize(direction.permute(0, 2, 3, 1).flatten(1).to(self._dtype))
            matrix = kernel.detach().permute(0, 2, 3, 1).view(len(kernel), -1)
            # This scale gives the update the RMS of AdamW's, so that one learning rate serves both.
            scale = 0.2 * math.sqrt(max(matrix.shape))
            matrix.mul_(1 - learning_rate * _WEIGHT_DECAY).sub_(update, alpha=learning_rate * scale)


def _orthogonalize(matrix: Tensor) -> Tensor:
    """Apply five Newton-Schulz iterations, which bring every singular value near 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalize(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix


class Optimizer:
    """Adam, optionally with Muon for the dense convolutions, and gradient clipping.

    Args:
        network: The module to train, in channels-last memory format.
        name: The optimizer of the dense convolutions.
        dtype: The precision of Muon's orthogonalization.
    """

    def __init__(self, network: nn.Module, name: OptimizerName, dtype: torch.dtype) -> None:
        self._parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        muon_parameters: list[Tensor] = []
        adam_parameters: list[Tensor] = []
        for parameter in self._parameters:
            is_dense_kernel = parameter.ndim == 4 and len(parameter) >= 16 and parameter.shape[1] > 1
            (muon_parameters if name == OptimizerName.MUON and is_dense_kernel else adam_parameters).append(parameter)
        self._optimizers: dict[str, torch.optim.Optimizer] = {"adam": torch.optim.Adam(adam_parameters, fused=True)}
        if muon_parameters:
            self._optimizers["muon"] = Muon(muon_parameters, dtype)

    def minimize_loss(self, loss: Tensor, learning_rate: float) -> None:
        """Backpropagate `loss` and take one step."""
        loss.backward()
        nn.utils.clip_grad_norm_(self._parameters, _MAX_GRADIENT_NORM)
        for optimizer in self._optimizers.values():
            optimizer.param_groups[0]["lr"] = learning_rate
            optimizer.step()
            optimizer.zero_grad()

    def state_dict(self) -> dict[str, Tensor]:
        """Return the state as a flat mapping, which safetensors can store."""
        return {
            f"{name}.{index}.{key}": value
            for name, optimizer in self._optimizers.items()
            for index, state in optimizer.state_dict()["state"].items()
            for key, value in state.items()
        }

    def load_state_dict(self, tensors: dict[str, Tensor]) -> None:
        """Restore the result of `state_dict`."""
        for name, optimizer in self._optimizers.items():
            parameters = optimizer.param_groups[0]["params"]
            state: dict[int, dict[str, Tensor]] = {}
            for path, value in tensors.items():
                optimizer_name, index, key = path.split(".")
                if optimizer_name == name:
                    # Fused Adam pairs elements by memory offset, so the moments need their parameter's strides.
                    restored = torch.empty_like(parameters[int(index)]).copy_(value) if value.ndim else value
                    state.setdefault(int(index), {})[key] = restored
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
