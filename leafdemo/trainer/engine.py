"""Takes a run from wherever it stands to a calibrated, scored and saved model."""

import errno
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor

from leafdemo.data import fingerprints
from leafdemo.errors import LeafdemoError
from leafdemo.evaluation.scoring import AllSeenError, evaluate_models
from leafdemo.models.config import CARD
from leafdemo.models.library import load_shipped
from leafdemo.models.networks import Network, build_network
from leafdemo.models.saved import NETWORK, SavedModel
from leafdemo.models.shipped import DEFAULT_MODEL
from leafdemo.system import devices, machine, memory
from leafdemo.system.files import remove_drafts, write_text
from leafdemo.trainer.calibration import calibrate
from leafdemo.trainer.card import model_card, scores_section
from leafdemo.trainer.extension import Extender
from leafdemo.trainer.initialisation import describe_model
from leafdemo.trainer.loop import DivergenceError, Trainer
from leafdemo.trainer.queue import turn
from leafdemo.trainer.runs import Run, Status
from leafdemo.trainer.state import TrainingState
from leafdemo.trainer.tracking import Trackers


def train(run: Run, queue: Path | None = None) -> None:
    """Start or resume a run in this process. Runs that share a `queue` folder take turns."""
    run.settings.require_trackers()
    memory.hold()
    tools = list(run.settings.track) or None
    accelerator = Accelerator(cpu=devices.device() == "cpu", log_with=tools)
    if run.settings.extend and accelerator.num_processes > 1:
        raise LeafdemoError("Extending a model takes one process.")
    if not accelerator.is_main_process:
        with make_trainer(run, accelerator) as trainer:
            trainer.fit()
        return
    with ExitStack() as stack:
        stack.enter_context(run.held())
        stack.enter_context(_failures_reported(run))
        stack.enter_context(_stopped_by_ctrl_c(run))
        stack.callback(run.withdraw_stop)
        if queue is not None and not stack.enter_context(turn(run, queue)):
            run.report(Status(state="stopped", message="Stopped before its turn came."))
            return
        remove_drafts(run.folder)
        run.working_on("Loading the backbone")
        state, model, trackers = (_extend if run.settings.extend else _fit)(run, accelerator)
        model.save(run.folder)
        _score(run, model, state.progress)
        trackers.log_model()
        accelerator.end_training()
        run.report(_last_status(run, state))


def _fit(run: Run, accelerator: Accelerator) -> tuple[TrainingState, SavedModel, Trackers]:
    with make_trainer(run, accelerator) as trainer:
        state = trainer.fit()
        run.working_on("Calibrating on the validation photos", state.progress)
        return state, finished_model(trainer), trainer.trackers


def _extend(run: Run, accelerator: Accelerator) -> tuple[TrainingState, SavedModel, Trackers]:
    extender = Extender(run)
    trackers = Trackers(run, accelerator, f"A linear head on {run.settings.extend}")
    return extender.fit(), extender.finished_model(), trackers


def _last_status(run: Run, state: TrainingState) -> Status:
    if state.done:
        return Status(state="finished", message="Finished", progress=1)
    limit = run.settings.max_minutes
    why = "Stopped early" if run.stop_requested else f"Stopped at the limit of {limit:g} minutes"
    message = f"{why}. The best model so far is saved, and the run can be resumed."
    return Status(state="stopped", message=message, progress=state.progress)


@contextmanager
def make_trainer(run: Run, accelerator: Accelerator) -> Iterator[Trainer]:
    torch.manual_seed(run.settings.seed)
    torch.set_num_threads(min(torch.get_num_threads(), machine.cores()))
    config = describe_model(run)
    assert config.architecture is not None
    network = build_network(config.architecture, config.outputs)
    trained = sum(weight.numel() for weight in network.parameters() if weight.requires_grad)
    trackers = Trackers(run, accelerator, f"{network}\n\n{trained:,} trained parameters\n")
    trainer = Trainer(run, config, network, accelerator, trackers)
    with closing(trainer.features):
        yield trainer


def finished_model(trainer: Trainer) -> SavedModel:
    """The best weights, calibrated, with the fingerprints of the photos that they learnt from."""
    run, config = trainer.run, trainer.config
    tensors = _saved_tensors(trainer.network, trainer.state.best_state)
    uncalibrated = SavedModel(run.name, config, tensors)
    calibration, remembered = calibrate(uncalibrated, run.dataset, trainer.features)
    tensors |= remembered
    tensors["seen"] = fingerprints.as_array([s.fingerprint for s in run.dataset.split("train")])
    changes: dict[str, object] = {"calibration": calibration}
    if trainer.state.start == "shipped":  # then it has seen that model's photos too
        inherited = load_shipped(DEFAULT_MODEL).seen
        assert inherited is not None
        tensors["seen"] = np.concatenate([tensors["seen"], inherited])
        changes["trained_on"] = f"{config.trained_on}, on top of the default model"
    return SavedModel(run.name, config.model_copy(update=changes), tensors)


def _saved_tensors(network: Network, state: dict[str, Tensor]) -> dict[str, np.ndarray]:
    """In float16, but for statistics that would overflow in it."""
    weights = dict(network.top.named_parameters())
    tensors = {
        NETWORK + name: (value.half() if name in weights else value).contiguous().numpy()
        for name, value in state.items()
    }
    return tensors | {"parameters": np.array(sum(p.numel() for p in network.parameters()))}


def _score(run: Run, model: SavedModel, progress: float) -> None:
    split = run.scored_split
    run.working_on(f"Scoring the {split} photos", progress)
    try:
        (card,) = evaluate_models([model], run.dataset, split).cards
        scores = card.to_json() | {"split": split, "mistakes": card.worst_mistakes()}
        run.save_scores(scores)
    except AllSeenError:  # by the model that it started from
        scores = None
    write_text(
        run.folder / CARD, model_card(run, model.config, scores_section(scores, model.config))
    )


@contextmanager
def _stopped_by_ctrl_c(run: Run) -> Iterator[None]:
    """The first Ctrl-C keeps the best model so far; the second ends the process at once."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def stop(*_: object) -> None:
        signal.signal(signal.SIGINT, before)
        run.request_stop()

    before = signal.signal(signal.SIGINT, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


@contextmanager
def _failures_reported(run: Run) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        words = _in_words(error)
        with suppress(OSError):  # with no room even for this, the run shows as interrupted
            message = words or f"Training failed: {type(error).__name__}: {error}"
            resumable = not isinstance(error, DivergenceError)
            run.report(Status(state="failed", message=message, resumable=resumable))
        if words is None:
            raise
        raise LeafdemoError(words) from error


def _in_words(error: Exception) -> str | None:
    if isinstance(error, LeafdemoError):
        return str(error)
    if isinstance(error, OSError) and error.errno in {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}:
        return "The disk is full. Free some space, then resume from the last checkpoint."
    if isinstance(error, MemoryError | torch.OutOfMemoryError) or "allocate memory" in str(error):
        return "There is not enough memory. Start a new run with a smaller batch or photo size."
    return None
