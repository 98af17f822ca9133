"""The one training loop."""

import io
import math
import pickle
import time
from functools import partial

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import gather_object, send_to_device
from torch import Tensor
from torch.func import functional_call

from leafdemo.errors import LeafdemoError
from leafdemo.models.config import ModelConfig
from leafdemo.models.halves import trunk_runner
from leafdemo.models.networks import EvidenceTop, Network
from leafdemo.system.files import replacing
from leafdemo.trainer.curves import Curves
from leafdemo.trainer.features import Features
from leafdemo.trainer.initialisation import warm_start
from leafdemo.trainer.losses import photo_losses, targets_for
from leafdemo.trainer.optimisers import make_optimiser, set_rate, trains_in_bfloat16, update_average
from leafdemo.trainer.runs import Run
from leafdemo.trainer.sampling import epoch_order, photo_weights
from leafdemo.trainer.state import TrainingState
from leafdemo.trainer.tracking import Trackers

CHECKPOINT_SECONDS = 15
STEPS_BETWEEN_CHECKS = 10  # at least, but for the check that ends an epoch


class DivergenceError(LeafdemoError):
    """Resuming would only repeat it."""


class Trainer:
    def __init__(
        self,
        run: Run,
        config: ModelConfig,
        network: Network,
        accelerator: Accelerator,
        trackers: Trackers,
    ) -> None:
        self.run, self.config, self.network = run, config, network
        self.accelerator, self.trackers = accelerator, trackers
        self.settings, self.device, samples = run.settings, accelerator.device, run.dataset.samples
        self.train = [at for at, sample in enumerate(samples) if sample.split == "train"]
        self.validation = [at for at, sample in enumerate(samples) if sample.split == "validation"]
        self.targets = targets_for(run.dataset, config).to(self.device)
        self.weights = photo_weights(run.dataset, self.settings).to(self.device)
        self.steps_per_epoch = self.settings.steps_per_epoch(len(self.train))
        self.curves = Curves(run, config, self.steps_per_epoch)
        self.state = TrainingState()
        self.bfloat16 = trains_in_bfloat16(self.settings, self.device)
        self.deadline = time.monotonic() + 60 * (self.settings.max_minutes or math.inf)

        assert config.architecture is not None
        trunk = trunk_runner(config.architecture, str(self.device))
        network.top.to(self.device)
        if isinstance(network.top, EvidenceTop):
            network.top.kept_patches = self.settings.kept_patches
        self.features = Features(run.dataset, self.settings, trunk, run.folder)
        self.optimiser = make_optimiser(network.top, self.settings)

    def fit(self) -> TrainingState:
        """Train until done or asked to stop, from the checkpoint if there is one."""
        if self.run.checkpoint.exists():
            self._load_checkpoint()
        else:
            self.state.start = warm_start(
                self.run, self.config, self.network, self.features, self.targets
            )
        if self.accelerator.is_main_process:
            self.run.forget_points_after(self.state.step)
        self.top = self.accelerator.prepare(self.network.top)
        self._train()
        return self.state

    def _train(self) -> None:
        state, per_epoch = self.state, self.steps_per_epoch
        # Checks are spaced so that validating never takes longer than training.
        affordable = min(len(self.train) // len(self.validation), per_epoch // STEPS_BETWEEN_CHECKS)
        checks = max(1, min(self.settings.checks, affordable))
        check_after = {math.ceil(per_epoch * (check + 1) / checks) for check in range(checks)}
        saved_at, stopping = -math.inf, False
        while not (state.done or stopping):
            epoch, first = divmod(state.step, per_epoch)
            order = epoch_order(self.run.dataset, self.settings, epoch)
            self._set_training(True)
            for number, batch in enumerate(np.array_split(order, per_epoch)[first:], first + 1):
                self._step(batch.tolist(), epoch)
                stopping = self._asked_to_stop()
                if number in check_after or (stopping and not state.best_state):
                    self._validate()
                    stale_epochs = (state.step - state.best_step) / per_epoch
                    state.done = (
                        state.step == per_epoch * self.settings.epochs
                        or stale_epochs >= self.settings.patience > 0
                    )
                ending = state.done or stopping
                if ending or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                    self._save_checkpoint(publish=ending or number == per_epoch)
                    saved_at = time.monotonic()
                if ending:
                    break

    def _step(self, batch: list[int], epoch: int) -> None:
        own = self._own_part(batch) or batch[:1]  # every process must join the gradient exchange
        share = self.accelerator.num_processes / len(batch) if self._own_part(batch) else 0
        inputs = self.features.for_training(own, epoch).to(self.device)
        with self._autocast():
            logits = self.top(inputs).float()
        losses = photo_losses(self.config.task, self.settings.loss, logits, self.targets[own])
        loss = (losses * self.weights[own]).sum() * share
        self._refuse_divergence(self.accelerator.reduce(loss.detach()))

        set_rate(self.optimiser, self.settings, (self.state.step + 0.5) / self.steps_per_epoch)
        self.accelerator.backward(loss)
        if self.settings.clip_norm:
            torch.nn.utils.clip_grad_norm_(self.top.parameters(), self.settings.clip_norm)
        self.optimiser.step()
        self.optimiser.zero_grad()
        state = self.state
        state.step += 1
        state.progress = state.step / (self.steps_per_epoch * self.settings.epochs)
        if self.settings.averaged:
            weights = self.network.trained_state()
            update_average(state.average, weights, state.step, state.progress)
        if self.accelerator.is_main_process:
            self.curves.trained(state.step, own, logits, losses)

    @torch.no_grad()
    def _validate(self) -> None:
        self._set_training(False)
        own, size = self._own_part(self.validation), self.settings.batch * 2
        batches = [own[start : start + size] for start in range(0, len(own), size)]
        weights = self.state.average or self.network.trained_state()
        top = partial(functional_call, self.network.top, weights)
        results = []
        for batch in batches:
            inputs = self.features.plain(batch).to(self.device)
            with self._autocast():
                results.append((batch, top(inputs).float().cpu()))
        results = gather_object(results)
        positions = [position for batch, _ in results for position in batch]
        logits = torch.cat([part for _, part in results])
        targets = self.targets[positions].cpu()
        losses = photo_losses(self.config.task, self.settings.loss, logits, targets)
        self._refuse_divergence(losses.mean())
        self._set_training(True)

        state, loss = self.state, losses.mean().item()
        if loss < state.best_loss:
            state.best_loss, state.best_step = loss, state.step
            state.best_state = {name: weight.cpu().clone() for name, weight in weights.items()}
        if self.accelerator.is_main_process:
            self.curves.validated(state.step, positions, logits, losses)
            self.trackers.log_new_points()

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16)

    def _set_training(self, training: bool) -> None:
        self.network.top.train(training)
        if self.settings.depth != "all":  # frozen layers must keep their statistics too
            for module in self.network.top.modules():
                if isinstance(module, torch.nn.BatchNorm2d):
                    module.eval()

    def _own_part(self, positions: list[int]) -> list[int]:
        return positions[self.accelerator.process_index :: self.accelerator.num_processes]

    def _asked_to_stop(self) -> bool:
        stop = self.run.stop_requested or time.monotonic() > self.deadline
        return bool(self.accelerator.reduce(torch.tensor(int(stop), device=self.device)))

    def _refuse_divergence(self, loss: Tensor) -> None:
        if not loss.item() < 1e8:
            raise DivergenceError(
                "Training diverged: the loss grew without bound. Start a new run with a learning "
                f"rate below {self.settings.rate / 10:g}."
            )

    def _save_checkpoint(self, publish: bool) -> None:
        if not self.accelerator.is_main_process:
            return
        checkpoint = {
            "standing": vars(self.state),
            "network": self.network.trained_state(),
            "optimiser": self.optimiser.state_dict(),
            "random": torch.get_rng_state(),
        }
        buffer = io.BytesIO()  # torch's own file writer hides a full disk behind a RuntimeError
        torch.save(checkpoint, buffer)
        with replacing(self.run.checkpoint) as draft:
            draft.write_bytes(buffer.getbuffer())
        if publish:
            self.trackers.log_checkpoint()

    def _load_checkpoint(self) -> None:
        try:
            checkpoint = torch.load(self.run.checkpoint, "cpu", weights_only=True)
        except (RuntimeError, EOFError, OSError, pickle.UnpicklingError) as error:
            raise LeafdemoError(
                f"The checkpoint of {self.run.name} is damaged. Delete {self.run.checkpoint.name} "
                "in its folder, and resuming starts it afresh."
            ) from error
        self.state = TrainingState(**checkpoint["standing"])
        self.state.average = send_to_device(self.state.average, self.device)
        self.network.load_trained_state(checkpoint["network"])
        self.optimiser.load_state_dict(checkpoint["optimiser"])
        torch.set_rng_state(checkpoint["random"])
