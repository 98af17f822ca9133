"""How far a run has come, as its checkpoint keeps it."""

import math
from dataclasses import dataclass, field

from torch import Tensor


@dataclass
class TrainingState:
    step: int = 0
    progress: float = 0
    best_step: int = 0
    best_loss: float = math.inf
    best_state: dict[str, Tensor] = field(default_factory=dict)
    average: dict[str, Tensor] = field(default_factory=dict)
    done: bool = False
    start: str = "backbone"
