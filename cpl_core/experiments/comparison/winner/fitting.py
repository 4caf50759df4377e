"""Fitting the chosen method on all the data, and keeping it as a run with one snapshot."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from cpl_core.analysis.confidence.calibration import calibrated_on, kept_rows
from cpl_core.analysis.snapshots import make_snapshot
from cpl_core.common.errors import UserError
from cpl_core.data.folds import deal_folds
from cpl_core.data.hardships import with_hardships
from cpl_core.data.splits import TRAIN, VAL
from cpl_core.devices import choose_device, exact_float32, isolated
from cpl_core.experiments.comparison.entries import Entry
from cpl_core.experiments.comparison.folder import work_folder
from cpl_core.experiments.comparison.plan import ComparisonPlan
from cpl_core.experiments.comparison.rivals.arrays import rival_arrays
from cpl_core.experiments.comparison.rivals.fitting import fit_rival, scaled_vectors
from cpl_core.experiments.comparison.spaces import Trial
from cpl_core.experiments.comparison.winner.choosing import Choice, joined
from cpl_core.experiments.comparison.winner.handing_over import category_shares, centres, portable, unordered
from cpl_core.experiments.comparison.winner.renewing import put_in_place
from cpl_core.grading.voting import Vote
from cpl_core.methods.catalog import RIVALS
from cpl_core.methods.spec import resolve_method
from cpl_core.runs import schema
from cpl_core.runs.calibration import LabelledPredictions
from cpl_core.runs.files import write_bytes
from cpl_core.runs.schema import Member, RunInfo, VoteInfo
from cpl_core.runs.writer import RunWriter
from cpl_core.settings import Settings
from cpl_core.training.familiarity import summarise
from cpl_core.training.fit import Fit
from cpl_core.training.inputs import make_feed
from cpl_core.training.inputs.feeds import Feed
from cpl_core.training.model import Model
from cpl_core.training.plans import SeedPlan
from cpl_core.training.trials import best_weights
from cpl_core.watching import SILENT

# Each use of a seed has its own stream; training/schedule.py lists the others.
_DEALING = 10
_MOST_SUMMARISED = 2000
Weights = dict[str, np.ndarray]


def _whole_plan(comparison: ComparisonPlan, data: str, condition: str, trial: Trial) -> SeedPlan:
    """One in which every sample trains. All members prepare their inputs as it does, so they can share batches."""
    plan = replace(comparison.plan(Entry(data, condition), trial), spec=comparison.specs[data])
    return plan.with_split(plan.dataset.labels, np.full(len(plan.dataset.labels), TRAIN))


def _member_plans(whole: SeedPlan, most: int) -> list[SeedPlan]:
    """As in a fold of the comparison: each validates on another part, and trains on the rest."""
    dataset, groups, settings = whole.dataset, whole.units, whole.settings
    count = min(round(1 / settings.val_share), len(dataset.labels if groups is None else np.unique(groups)))
    dealt = deal_folds(dataset.labels, groups, count, np.random.default_rng([whole.seed, _DEALING]))
    plans = []
    for fold in range(min(count, most)):
        parts = whole.copies.without_leaks(np.where(dealt == fold, VAL, TRAIN))
        labels, parts = with_hardships(dataset.classes, dataset.labels, parts, settings, whole.seed)
        plans.append(whole.with_split(labels, parts, whole.shared_info))
    return plans


def _fitted(
    comparison: ComparisonPlan, data: str, choice: Choice, device: str, advance: Callable[[float], None]
) -> Iterator[tuple[Member, SeedPlan, Weights]]:
    for method, trial in choice.trials.items():
        whole = _whole_plan(comparison, data, choice.condition, {} if method in RIVALS else trial)
        plans = _member_plans(whole, comparison.request.inner_folds)
        if method in RIVALS:
            for plan in plans:
                (vectors, scaling), info = scaled_vectors(plan, device), plan.shared_info
                arrays = rival_arrays(fit_rival(method, trial, plan, vectors))
                arrays |= {"mean": scaling.mean.numpy(), "scale": scaling.scale.numpy()}
                yield Member(method=method, settings=info.settings, samples=info.samples), plan, arrays
                advance(1)
            continue
        fits = [Fit(plan, comparison.networks.get(method, method)) for plan in plans]
        found = best_weights(fits, choose_device(device), comparison.request.stack, advance)
        for fit, weights in zip(fits, found, strict=True):
            if weights:
                yield Member(**fit.info.model_dump(include=set(Member.model_fields))), fit.plan, weights


def _validated(vote: Vote, feed: Feed, plans: list[SeedPlan]) -> LabelledPredictions:
    """What each member says of its own validation samples, where the comparison kept nothing of its tests."""
    parts = []
    for place, plan in enumerate(plans):
        rows = np.flatnonzero(plan.parts == VAL)
        outputs = vote.member(place).outputs(feed, rows)
        units = None if plan.units is None else plan.units[rows]
        parts.append(LabelledPredictions(outputs.p, outputs.predicted, plan.truth[rows], units))
    return joined(parts)


def _described(whole: SeedPlan, members: list[Member], choice: Choice, trials: dict[str, Trial]) -> RunInfo:
    by_median = len(choice.trials) > 1 or whole.settings.decision == "median"
    vote = VoteInfo(
        members=members,
        trials=trials,
        by_median=by_median,
        mae=choice.measures["mae"] or 0,
        interval=choice.interval,
        is_sealed=True,
        shares=category_shares(whole.dataset.samples.columns, whole.shared_info.codes),
    )
    method = members[0].method if len(choice.trials) == 1 else "vote"
    return whole.shared_info.model_copy(update={"method": method, "vote": vote})


def keep_winner(
    comparison: ComparisonPlan,
    data: str,
    choice: Choice,
    folder: Path,
    device: str,
    advance: Callable[[float], None],
) -> list[str]:
    """An earlier winner stays in `folder` until this one is whole. Returns notes on what became of that one.

    `advance` hears of more models fitted.
    """
    if not (fitted := list(_fitted(comparison, data, choice, device, advance))):
        raise UserError("Its training diverged on all the data. Lower --lr.")
    members, plans = [member for member, _, _ in fitted], [plan for _, plan, _ in fitted]
    weights = {
        f"{place}/{name}": array for place, (_, _, own) in enumerate(fitted) for name, array in own.items()
    }
    pieces = max(plan.settings.pieces for plan in plans)
    whole = _whole_plan(comparison, data, choice.condition, {"pieces": pieces})
    trials = choice.named_trials(comparison.request.conditions())
    info, samples = _described(whole, members, choice, trials), whole.dataset.samples

    def load_network(member: Member, own: Feed, stored: Weights) -> Model:
        settings = Settings.with_own(member.settings).model_copy(update={"backbone": whole.settings.backbone})
        method = resolve_method(comparison.networks.get(member.method, member.method))
        model = Model(method, len(info.classes), member.samples["train"], settings, own, fetch_weights=False)
        model.load_weights(stored)
        return model

    feed = make_feed(samples.all_inputs, info, choose_device(device), SILENT)
    feed.takes_half = False
    with isolated(feed.device, feed.is_heavy), exact_float32():
        vote = Vote.load(info, feed, weights, load_network)
        rows = kept_rows(np.arange(len(whole.labels)), _MOST_SUMMARISED)
        tracked, outputs = centres(vote.outputs(feed, rows), whole.labels[rows])
        of_first = [plan for member, plan, _ in fitted if member.method == members[0].method]
        unseen = choice.tested or _validated(vote, feed, of_first)
        familiar = summarise(plans[0], feed, of_vote=True)
    fitted_on = unordered(unseen.rows(kept_rows(np.arange(len(unseen)))))
    snapshot = make_snapshot(plans[0].settings.epochs, outputs, tracked, {}, False, {"test": choice.measures})
    assert info.vote is not None
    said = f"{info.vote.title}: a vote of {len(members)} models, fitted on all of {info.data.name}.\n"
    said += f"{info.vote.expectation}\n"
    work_folder(comparison.out).mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".winner-", dir=work_folder(comparison.out)) as scratch:
        with RunWriter(new := Path(scratch, folder.name)) as writer:
            writer.start(portable(info, new), tracked)
            writer.add(snapshot)
            calibration = calibrated_on(fitted_on, unseen.rows(np.arange(0)))
            writer.finish(weights, calibration=calibration, familiar=familiar.stored())
        (new / schema.LOCK).unlink(missing_ok=True)
        write_bytes(new / schema.WINNER_MARK, said.encode())
        return put_in_place(new, folder)
