"""A kept winner can be handed over, is whole or known to be damaged, and costs the user nothing when renewed."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from cpl_core import UserError, calibrate, compare, explain, open_run, predict
from cpl_core.analysis.familiarity.centres import neighbour_groups
from cpl_core.analysis.familiarity.summary import _described
from cpl_core.analysis.snapshots import Outputs
from cpl_core.experiments.comparison import command
from cpl_core.experiments.comparison.winner import keeping
from cpl_core.experiments.comparison.winner.handing_over import centres
from cpl_core.grading.explaining.columns import _average_row
from cpl_core.grading.familiarity import stored_familiar
from cpl_core.grading.loading import model_outputs
from cpl_core.grading.prediction import new_samples_for
from cpl_core.grading.stored_run import new_spec
from cpl_core.runs.comparison import Comparison
from cpl_core.watching import SILENT, Note
from tests.support.processes import ROOT
from tests.support.runs import MARKER, OLD_WINNER
from tests.support.samples import graded_table, reviews
from tests.support.unpacking import files_with
from tests.support.workers import working_here

SMALL = {"folds": 2, "repeats": 1, "trials": 1, "inner_folds": 2, "workers": 1, "record": False}
SMALL |= {"epochs": 3, "width": 8, "dim": 4}
FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items() if name != "record"]
NEW = graded_table(40, seed=1)


def keep_only(monkeypatch, method):
    """The comparison then chooses this method, whatever the scores."""
    choose = keeping.choose
    monkeypatch.setattr(keeping, "choose", lambda *given: replace(choose(*given), trials={method: {}}))


def compared_with(method, data, out, **options):
    with pytest.MonkeyPatch.context() as monkeypatch, working_here():
        keep_only(monkeypatch, method)
        return compare(data, out, **{"methods": ["sord", "ordinal-logistic"]} | SMALL | options)


@pytest.fixture(scope="module", autouse=True)
def no_charts():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(command, "save_figures", lambda *_: None)
        yield


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    rows = graded_table(120).assign(id=[f"{MARKER}{row}" for row in range(120)])
    rows.to_csv(data := tmp_path_factory.mktemp("jane.doe") / "graded.csv", index=False)
    return data, compared_with("sord", data, data.parent / "verdict").path


@pytest.fixture
def best(original, tmp_path):
    return shutil.copytree(original[1], tmp_path / "verdict") / "best"


@pytest.fixture
def again(original, best):
    return lambda method="sord": compared_with(method, original[0], best.parent)


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.slow
def test_it_holds_no_sample_and_no_path(original):
    best = open_run(original[1] / "best")
    assert not files_with(MARKER, best.path) and not files_with("jane.doe", best.path)
    assert not best.tracked.texts.cells and len(best.tracked.rows) <= 120 / 5
    inputs = new_samples_for(best, new_spec(best, original[0], {})).inputs
    region, described = stored_familiar(best).columns, _described(inputs, best.info.codes)[0]
    assert len(region.known) <= 120 / 5 and region.nearest(described)[0].min() > 1e-3
    features = model_outputs(best, inputs, "cpu", SILENT).features
    assert cdist(best.arrays(0)["features"], features).min() > 1e-4
    with pytest.raises(UserError, match="holds none of its samples"):
        explain(best, data=original[0])


def test_a_group_has_five_different_samples_at_least():
    points = np.repeat(np.random.default_rng(0).normal(size=(23, 2)), 6, axis=0)
    assert sorted(len(np.unique(points[group], axis=0)) for group in neighbour_groups(points)) == [5, 5, 5, 8]


def test_a_rare_class_gets_no_centre():
    labels = np.array([0] * 10 + [1] * 2)
    tracked, _ = centres(Outputs(np.eye(2)[labels], labels, np.arange(12.0)[:, None]), labels)
    assert tracked.labels.tolist() == [0, 0]


@pytest.mark.slow
def test_a_copy_grades_and_explains_as_before_once_the_data_is_gone(tmp_path):
    graded_table(60).to_csv(data := tmp_path / "graded.csv", index=False)
    best = compared_with("ordinal-logistic", data, tmp_path / "verdict").best()

    def answers(winner):
        return predict(winner, NEW, coverage=0.8, familiarity=True), explain(winner, NEW[:2])

    before, copy = answers(best), shutil.copytree(best.path, tmp_path / "copy")
    data.unlink()
    shutil.rmtree(tmp_path / "verdict")
    for now, then in zip(answers(copy), before, strict=True):
        pd.testing.assert_frame_equal(now, then)


@pytest.mark.slow
def test_it_takes_its_local_encoder_along_and_names_its_code_by_the_file_alone(encoder, tmp_path):
    own = shutil.copytree(encoder, (home := tmp_path / "jane.doe") / "encoder")
    (own / "train.csv").write_text(MARKER)
    code = shutil.copy(ROOT / "examples" / "zigzag.py", home)
    options = {"label": "stars", "text_column": "review", "backbone": str(own), "methods": [f"{code}:Zigzag"]}
    best = compared_with("zigzag", reviews(45), home / "verdict", **options).best()
    before, copy = predict(best, reviews(6), plugin=code), shutil.copytree(best.path, tmp_path / "copy")
    shutil.rmtree(home)
    assert not any(files_with(text, copy) for text in ("jane.doe", MARKER, ", dull"))
    pd.testing.assert_frame_equal(predict(copy, reviews(6), plugin=ROOT / "examples" / "zigzag.py"), before)


@pytest.mark.slow
def test_an_explanation_starts_from_each_categorys_share(original):
    shares = graded_table(120)["kind"].value_counts(normalize=True).sort_index()
    np.testing.assert_allclose(_average_row(open_run(original[1] / "best"))[0, -3:], shares, atol=1e-3)


@pytest.mark.slow
def test_the_unfamiliar_mark_quotes_the_range_of_all_the_data(tmp_path):
    rows = graded_table(60).join(pd.DataFrame(np.random.default_rng(0).normal(size=(60, 20))).add_prefix("x"))
    best = compared_with("ordinal-logistic", rows, tmp_path).best()
    bounds, numbers = stored_familiar(best).bounds, rows.drop(columns=["kind", "grade"])
    np.testing.assert_allclose([bounds.least, bounds.most], [numbers.min(), numbers.max()])
    with pytest.warns(Note, match=f"training had {rows['weight'].min():g} to {rows['weight'].max():g}"):
        predict(best, rows[:1].assign(weight=5000))


@pytest.mark.slow
def test_another_winner_deletes_nothing_of_the_users(best, again):
    calibrate(best, NEW)
    own = {name: best / name for name in ("note.txt", "title.txt", "winner.txt", "snapshots/mine.png")}
    for name, file in own.items():
        file.write_text(f"my {name}")
    before = predict(best, NEW, coverage=0.8)
    with pytest.warns(Note, match="The earlier winner is in .*earlier-best"):
        assert again("ordinal-logistic").best().info.method == "ordinal-logistic"
    own["winner.txt"] = best / "earlier-winner.txt"
    assert all(file.read_text() == f"my {name}" for name, file in own.items())
    pd.testing.assert_frame_equal(predict(best.with_name("earlier-best"), NEW, coverage=0.8), before)
    assert len(calibrate(best).fitted) == 120


@pytest.mark.slow
def test_a_repair_keeps_the_users_calibration(best, again):
    calibrate(best, NEW)
    before = contents(best)
    (best / "weights.safetensors").unlink()
    again()
    assert contents(best) == before and not best.with_name("earlier-best").exists()


@pytest.mark.slow
def test_damage_to_any_file_is_noticed_and_the_same_comparison_repairs_it(best, again, cpl):
    before = contents(best)
    for name, content in before.items():
        (best / name).write_bytes(content[:-9] + bytes([content[-9] ^ 1]) + content[-8:])
        if name.name != "winner.txt":
            with pytest.raises(UserError, match=r"is damaged.*the same cpl compare again"):
                predict(best, NEW)
        (best / name).write_bytes(content)
    for name in ("weights.safetensors", "run.json", "digests.json"):
        (best / name).write_bytes(bytes((best / name).stat().st_size))
        assert "Kept in" not in cpl("report", best.parent).err
        again()
        assert contents(best) == before
    (best / "winner.txt").unlink()
    assert again().best() and contents(best) == before


@pytest.mark.slow
def test_a_winner_that_cannot_be_written_is_a_failure(original, best, again, cpl, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    before = contents(best)
    with monkeypatch.context() as patched:
        keep_only(patched, "ordinal-logistic")
        patched.setattr("cpl_core.experiments.comparison.winner.fitting.write_bytes", full_disk)
        words = ["compare", original[0], "--method", "sord", "--no-record", *FLAGS, "--out", best.parent]
        for said in (cpl(*words, status=1).err, cpl("report", best.parent).err):
            assert "could not be kept. No space" in said and "Kept in" not in said
    assert Comparison(best.parent).best() is None and contents(best) == before
    mended = again("ordinal-logistic")
    assert not mended.info.failures and mended.best().info.method == "ordinal-logistic"


@pytest.mark.slow
def test_a_folder_in_the_winners_way_is_a_failure_and_stays(best, again):
    shutil.rmtree(best)
    best.mkdir()
    (best / "mine.txt").write_text("mine")
    assert "holds something else" in again().info.failures[0] and len(contents(best)) == 1


def test_a_winner_of_the_last_release_predicts_as_it_did():
    table = predict(OLD_WINNER, graded_table(4, seed=1), coverage=0.8, familiarity=True)
    np.testing.assert_allclose(table["p_3"], [0.5042, 0.1164, 0.1001, 0.0994], atol=1e-3)
    assert table["low"].tolist() == ["3", "4", "4", "5"] and not table["unfamiliar"].any()


@pytest.mark.slow
def test_the_same_comparison_renews_such_a_winner_and_keeps_what_may_be_the_users(best, again):
    shutil.rmtree(best)
    shutil.copytree(OLD_WINNER, best)
    again()
    assert not files_with(MARKER, best) and contents(best.with_name("earlier-best")) == contents(OLD_WINNER)
