"""The learning rate at each step."""

import math

from tf_rgbd_sod.training.config import OptimiserConfig

_DECAYS = {
    "constant": lambda done: 1.0,
    "cosine": lambda done: (1 + math.cos(math.pi * done)) / 2,
    "poly": lambda done: (1 - done) ** 0.9,
}


def learning_rate(config: OptimiserConfig, step: int, total_steps: int) -> float:
    """The rate for the update that follows `step` finished ones."""
    rising = min(1.0, (step + 1) / max(config.warmup * total_steps, 1))
    return config.learning_rate * rising * _DECAYS[config.schedule](step / total_steps)
