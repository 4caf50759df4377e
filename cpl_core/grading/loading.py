"""A stored run's model, and what it says of inputs."""

import copy
from contextlib import nullcontext

import numpy as np
from safetensors.numpy import load_file

from cpl_core.analysis.snapshots import Outputs
from cpl_core.common.errors import UserError
from cpl_core.data.samples import Inputs
from cpl_core.devices import choose_device, exact_float32, isolated
from cpl_core.grading.plugins import Plugins, method_of, settings_of
from cpl_core.grading.voting import Vote
from cpl_core.runs import schema
from cpl_core.runs.reader import Run, read_arrays, reading
from cpl_core.runs.schema import Member
from cpl_core.training.inputs import make_feed
from cpl_core.training.inputs.feeds import Feed
from cpl_core.training.model import Classifier, Model
from cpl_core.watching import SILENT, Watcher


def _member(run: Run, member: Member) -> Run:
    """One network of a vote, as if it were a run of its own."""
    alone = copy.copy(run)
    alone.info = run.info.model_copy(update=dict(member) | {"vote": None})
    return alone


def _loaded(
    run: Run, feed: Feed, weights: dict[str, np.ndarray], plugins: Plugins, watcher: Watcher
) -> Model:
    method, settings = method_of(run, plugins, watcher), settings_of(run, plugins, watcher)
    n_classes, n_train = len(run.info.classes), run.info.samples["train"]
    model = Model(method, n_classes, n_train, settings, feed, fetch_weights=False)
    try:
        model.load_weights(weights)
    except RuntimeError as error:
        raise UserError(
            f"The weights of {run.path} do not fit this code. Use the version that trained it. {error}"
        ) from error
    return model.eval()


def load_model(run: Run, feed: Feed, plugins: Plugins = (), watcher: Watcher = SILENT) -> Model:
    """With the weights of the run's best epoch."""
    return _loaded(run, feed, read_arrays(run.path / schema.WEIGHTS), plugins, watcher)


def load_classifier(run: Run, feed: Feed, plugins: Plugins = (), watcher: Watcher = SILENT) -> Classifier:
    """That, or the vote that a comparison kept."""
    if not run.info.vote:
        return load_model(run, feed, plugins, watcher)

    def load_network(member: Member, own: Feed, weights: dict[str, np.ndarray]) -> Model:
        return _loaded(_member(run, member), own, weights, plugins, watcher)

    with reading(file := run.path / schema.WEIGHTS, "run the same cpl compare again"):
        weights = load_file(file)
    return Vote.load(run.info, feed, weights, load_network)


def feed_for(run: Run, inputs: Inputs, device: str, watcher: Watcher, plugins: Plugins) -> Feed:
    # What is lacking is named before the inputs are prepared, which can take long.
    networks = [_member(run, member) for member in run.info.vote.networks] if run.info.vote else [run]
    for network in networks:
        method_of(network, plugins), settings_of(network, plugins)
    return make_feed(inputs, run.info, choose_device(device), watcher)


def outputs_of(
    run: Run,
    feed: Feed,
    rows: np.ndarray,
    watcher: Watcher,
    plugins: Plugins,
    as_trained: bool = False,
    with_features: np.ndarray | None = None,
) -> Outputs:
    feed.takes_half &= as_trained
    with isolated(feed.device, feed.is_heavy), nullcontext() if as_trained else exact_float32():
        return load_classifier(run, feed, plugins, watcher).outputs(feed, rows, with_features)


def model_outputs(
    run: Run,
    inputs: Inputs,
    device: str,
    watcher: Watcher,
    plugins: Plugins = (),
    as_trained: bool = False,
    rows: np.ndarray | None = None,
) -> Outputs:
    """In float32, so that every device answers alike; or `as_trained`, which repeats the run's own figures."""
    feed = feed_for(run, inputs, device, watcher, plugins)
    rows = np.arange(len(inputs)) if rows is None else rows
    return outputs_of(run, feed, rows, watcher, plugins, as_trained)
