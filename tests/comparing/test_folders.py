"""A comparison's folder resumes and grows, and nothing in it is lost."""

import shutil
from contextlib import suppress

import pandas as pd
import pytest

from cpl_core import UserError, compare
from cpl_core.experiments.comparison import tasks
from cpl_core.experiments.comparison.rivals import fitting
from cpl_core.experiments.comparison.rivals.fitting import fit_rival
from cpl_core.methods.catalog import RIVALS
from cpl_core.runs.comparison import Comparison
from cpl_core.runs.writer import RunWriter
from cpl_core.watching import Watcher
from tests.comparing.brief import BRIEF, LEAST, PAIR
from tests.support.samples import graded_table


@pytest.mark.slow
def test_it_resumes_grows_and_refuses_to_mix_experiments(table, tmp_path, scores_alone):
    class Stop(Watcher):
        def progress(self, task, done, total):
            if done >= 4:
                raise KeyboardInterrupt

    out = tmp_path / "out"
    with pytest.raises(KeyboardInterrupt):
        compare(table, out, methods=PAIR, watcher=Stop(), **BRIEF)
    with pytest.raises(UserError, match="has not finished"):
        Comparison(out).scores_in("plain")
    resumed = compare(table, out, methods=PAIR, **BRIEF)
    assert len(scores_alone) == len(set(scores_alone)) == 4
    shutil.rmtree(resumed.runs("graded")[0].path)
    grown = compare(table, out, methods=[*PAIR, "sord"], **BRIEF)
    assert [entry.method for entry in scores_alone[4:]] == ["upl-euclidean", "sord", "sord"] and len(
        grown.runs("graded")
    ) == 3
    assert grown.scores.equals(compare(table, tmp_path / "whole", methods=[*PAIR, "sord"], **BRIEF).scores)
    with pytest.raises(UserError, match="trials was 2, now 3"):
        compare(table, out, methods=PAIR, **BRIEF | {"trials": 3})
    graded_table(seed=1).to_csv(table, index=False)
    with pytest.raises(UserError, match="graded has changed"):
        compare(table, out, methods=PAIR, **BRIEF)


def test_a_users_own_scores_are_never_overwritten(table, tmp_path, cpl):
    (tmp_path / "scores.csv").write_text("mine")
    assert "no comparison wrote" in cpl("compare", table, "--out", tmp_path, status=2).err
    assert (tmp_path / "scores.csv").read_text() == "mine"


@pytest.mark.slow
def test_a_folder_only_ever_gains_results(table, tmp_path, no_charts):
    class Cancel(Watcher):
        def progress(self, task, done, total):
            raise KeyboardInterrupt

    out, other = tmp_path / "out", tmp_path / "=other.csv"
    graded_table(60, 1).to_csv(other, index=False)
    asked = BRIEF | {"trials": 1, "inner_folds": 1, "record": False}
    first = compare(table, out, methods=PAIR, **asked)
    scores, lines = (
        first.scores,
        {file: set(file.read_text().splitlines()[1:]) for file in out.glob("[sp]*.csv")},
    )
    with pytest.raises(KeyboardInterrupt):
        compare(other, out, methods=["sord"], watcher=Cancel(), **asked)
    assert Comparison(out).scores.equals(scores)
    assert compare(table, out, methods=["hard-linear"], **asked).scores.equals(scores)
    grown = compare(other, out, methods=[*RIVALS, "sord"], **asked)
    assert all(before <= set(file.read_text().splitlines()) for file, before in lines.items())
    assert list(grown.info.data) == list(grown.scores["data"].unique()) == ["graded", "=other"]
    assert (
        grown.info.methods == [*PAIR, "sord", *RIVALS, "constant"] and grown.info.control == "upl-euclidean"
    )
    assert set(pd.read_csv(out / "trials.csv")["method"]) == {*PAIR, "sord", *RIVALS}
    guesses = grown.predictions.query("method == 'constant' and data == 'graded'")
    assert set(guesses["prediction"]) == {"4"} and set(scores.query("method == 'constant'")["mae"]) == {1.0}


@pytest.mark.slow
def test_conditions_that_look_alike_each_have_their_run_to_play(table, tmp_path, scores_alone):
    values = ["query? ", "query: ", "Query: "]
    for swept in (values[:1], values[::-1]):
        result = compare(table, tmp_path / "out", sweep={"text_prefix": swept}, **LEAST)
    runs = [run for value in values for run in result.runs("graded", f"text_prefix={value}")]
    assert [run.info.settings["text_prefix"] for run in runs] == values and not result.info.failures
    assert len({str(run.path).casefold() for run in runs}) == 3
    assert runs[0].path.parent.name == "graded+text_prefix=query__"
    with pytest.raises(UserError, match="Graded would share its folders with graded"):
        compare({"Graded": graded_table(seed=1)}, tmp_path / "out", **LEAST)


@pytest.mark.slow
@pytest.mark.parametrize(
    "stop", [OSError(28, "No space left on device"), SystemExit()], ids=["full", "killed"]
)
def test_folds_are_kept_when_their_run_to_play_cannot_be_recorded(
    stop, table, tmp_path, scores_alone, monkeypatch
):
    def fail(*_, **__):
        raise stop

    with monkeypatch.context() as broken, suppress(SystemExit):
        broken.setattr(RunWriter, "start", fail)
        result = compare(table, tmp_path / "out", **LEAST)
        assert list(result.scores.query("method == 'sord'")["fold"]) == [0, 1]
        (failure,) = result.info.failures
        assert "scores are kept" in failure and "No space" in failure
    monkeypatch.setattr(tasks, "tune", fail)
    result = compare(table, tmp_path / "out", **LEAST)
    assert len(result.scores.query("method == 'sord'")) == 2
    assert len(result.runs("graded")) == 1 and not result.info.failures


@pytest.mark.slow
def test_an_estimator_that_fails_on_one_fold_keeps_the_others(table, tmp_path, scores_alone, monkeypatch):
    def fail_on_the_second(method, trial, plan, vectors):
        if plan.spec.fold == 1:
            raise ValueError("too few neighbours")
        return fit_rival(method, trial, plan, vectors)

    monkeypatch.setattr(fitting, "fit_rival", fail_on_the_second)
    result = compare(table, tmp_path / "out", **LEAST | {"record": False, "methods": ["ordinal-logistic"]})
    assert list(result.scores.query("method == 'ordinal-logistic'")["fold"]) == [0]
    assert "too few neighbours" in result.info.failures[0]
