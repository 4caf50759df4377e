"""The pages' server side, with no browser."""

import itertools
import shutil
import time

import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

from cpl_core import DataSpec, UserError, train
from cpl_core.analysis.confidence.ranges import RangeOptions
from cpl_core.analysis.reports.verdicts import why_kept
from cpl_core.common.locations import APP
from cpl_core.jobs.queue import Job, JobState, Queue
from cpl_core.jobs.requests import PredictionRequest
from cpl_core.jobs.worker import work_on
from cpl_core.runs.schema import CALIBRATION, VoteInfo
from cpl_core.settings import TrainingRequest
from parts.common.labels import with_field_names
from parts.common.tables import sortable
from parts.fields.uploads import store_files
from tests.support.ratings import PEOPLE, wide_table
from tests.support.results import CONTROL, LINE, WOBBLE, store_runs
from tests.support.runs import FORMAT_1


@pytest.fixture
def runs(tmp_path, monkeypatch):
    monkeypatch.setenv("CPL_RUNS_DIR", str(tmp_path / "runs"))
    return tmp_path / "runs"


def opened(page="explore", **query):
    app = AppTest.from_file(str(APP / "main.py"), default_timeout=60)
    if page != "explore":
        # The pages are known only after a first run, and an empty scene is quick.
        app.query_params["run"] = ""
        app.run().switch_page(f"views/{page}.py").query_params.clear()
    app.query_params.update(query)
    assert not app.run().exception
    return app


@pytest.mark.slow
def test_it_opens_on_five_layouts_or_on_the_users_own_runs(runs):
    assert len(opened().multiselect("picked").value) == 5
    shutil.copytree(FORMAT_1, runs / "mine")
    assert opened().multiselect("picked").value == ["runs/mine/table", "runs/mine/images"]


@pytest.mark.slow
def test_no_link_reaches_outside_the_runs_folder(runs, tmp_path):
    outside = shutil.copytree(FORMAT_1 / "table", tmp_path / "outside")
    runs.mkdir()
    (runs / "link").symlink_to(outside)
    for name in ("runs/../outside", "../outside", str(outside), "runs/link"):
        app = opened(run=name, neighbors="../x")
        assert app.multiselect("picked").value == [] and "not here" in app.warning[0].value


@pytest.mark.slow
def test_a_damaged_run_gets_a_message_beside_the_others(runs):
    shutil.copytree(FORMAT_1, runs)
    (runs / "table" / "snapshots" / "0001.safetensors").write_bytes(b"cut")
    app = opened(run=["runs/table", "runs/images"])
    assert "is damaged" in app.error[0].value and app.get("bidi_component")


@pytest.mark.slow
def test_the_results_page_compares_with_the_chosen_control(runs, table):
    for dim in (2, 4):
        train(
            table,
            runs / "sweep" / str(dim),
            methods=["hard-linear", "sord"],
            seeds=[0, 1],
            dim=dim,
            epochs=1,
            umap=False,
        )
    app = opened("results")
    app.selectbox[0].set_value("runs/sweep").run()
    app.selectbox[3].set_value("sord").run()
    shown = app.dataframe[0].value
    assert (
        shown["Verdict"].tolist()[2:4] == ["control"] * 2 and shown["Method"].iloc[-1] == "Always the median"
    )
    assert [title.value for title in app.subheader] == [
        "What helps?",
        "Sweep of dim",
        "How far to trust the grades",
    ]
    app.selectbox[4].set_value("first_axis_share").run()
    assert not app.exception and app.dataframe[0].value["First axis's share, held out"][0] > 0


@pytest.mark.slow
def test_the_results_page_pools_runs_on_several_data_sets(runs):
    for name in "de":
        data = {"name": name, "fingerprint": name, "spec": {}}
        store_runs(runs / "both" / name, CONTROL, [0.6] * 5, data=data)
        store_runs(runs / "both" / name, LINE, 0.3 + WOBBLE, data=data)
    app = opened("results")
    app.selectbox[0].set_value("runs/both").run()
    app.checkbox[0].check().run()
    assert any("2 data sets" in text.value and "a layout helps" in text.value for text in app.markdown)


@pytest.mark.slow
def test_read_only_mode_has_no_working_page_and_stores_nothing(runs, monkeypatch):
    monkeypatch.setenv("CPL_READ_ONLY", "1")
    for page in ("train", "predict"):
        app = AppTest.from_file(str(APP / "views" / f"{page}.py")).run()
        assert "read-only" in app.exception[0].message
    opened("results").selectbox[0].set_value("demo/spiral").run()
    with pytest.raises(UserError, match="read-only"):
        store_files({"a.csv": b"x"})
    assert not runs.exists()


@pytest.mark.parametrize("name", ["../a.csv", "/etc/a.csv", "C:\\a.csv", "x\\..\\..\\a.csv"])
def test_an_uploads_name_cannot_leave_its_folder(name, runs):
    with pytest.raises(UserError, match="points outside"):
        store_files({name: b"x"})
    assert not runs.exists()


@pytest.mark.slow
def test_predict_shows_its_answer_whenever_the_job_ends_and_not_after_a_new_calibration(
    runs, table, monkeypatch
):
    (run,) = train(table, runs / "mine", methods=["sord"], epochs=1, umap=False)
    request = PredictionRequest(
        run=str(run.path), data=DataSpec(source=str(table)), ranged=RangeOptions(coverage=0.9)
    )
    work_on(done := Job(runs / ".jobs" / "quick" / str(time.time_ns()), JobState(request=request)))
    monkeypatch.setattr(Queue, "wake", lambda queue: None)
    app = opened("predict", run="runs/mine/sord-seed0")
    app.radio[0].set_value("Local path").run()
    # The job ends just after the page has first read it.
    reads = itertools.chain(
        [Job(done.path, JobState(request=request, status="running"))], itertools.repeat(done)
    )
    monkeypatch.setattr(Queue, "latest", lambda queue, request: next(reads))
    app.text_input[0].set_value(str(table)).run()
    assert len(app.dataframe[0].value) == 160 and "that have a grade" in app.warning[0].value
    (run.path / CALIBRATION).touch()
    assert "calibrated again" in app.run().info[0].value and not app.dataframe


@pytest.mark.slow
def test_a_click_on_new_outlasts_a_refresh_that_carries_the_old_address(runs):
    app = opened("train", section="jobs")
    app.get("button_group")[0].set_value("new").run()
    app.query_params["section"] = "jobs"
    assert app.run().subheader[0].value == "1. Your data"


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Choose another --out.", "Choose another “Folder for the results”."),
        ("If it means nothing, add --missing -99", "If it means nothing, set “Missing” to -99"),
        ("Add --freeze, or add --drop 'a b'.", "Set “Freeze”, or set “Columns to leave out” to 'a b'."),
        ("add --images and --image-column.", "set “Folder of the images” and “Column of image names”."),
        ("Leave out --no-pretrained.", "Reset “Pretrained”."),
        ("So use --label ann --label 'Dr B'", "So choose “A column for each rater”, with ann, 'Dr B'"),
        ("So use --rater who --id-column item", "So choose “A row for each rating”, with who, item"),
        ("Setting settings.dim = 0: Too small.", "“Dimensions” is 0: Too small."),
        ("The run's column '--out' is empty.", "The run's column '--out' is empty."),
        ("Give them to cpl export --data FILE.", "Give them to cpl export --data FILE."),
    ],
)
def test_a_message_names_fields_but_leaves_commands_and_the_users_text(message, shown):
    assert with_field_names(message) == shown


@pytest.mark.parametrize(
    ("cells", "numbers", "form", "rest"),
    [
        (["100%", "55%", "9%"], [100, 55, 9], "%.0f%%", None),
        (["10.0 ± 0.1", "-9.5 ± 0.2", "0.5"], [10, -9.5, 0.5], "%.1f", ["± 0.1", "± 0.2", "", ""]),
        (["1,000", "999", "2"], [1000, 999, 2], "%,.0f", None),
        (["+0.10", "-0.02", "+0.00"], [0.1, -0.02, 0], "%+.2f", None),
    ],
)
def test_figures_become_numbers_that_read_as_they_were_written(cells, numbers, form, rest):
    table, config = sortable(pd.DataFrame({"figure": [*cells, ""]}))
    assert table["figure"].dropna().tolist() == numbers and config["figure"]["type_config"]["format"] == form
    assert table.iloc[:, 1:].to_numpy().ravel().tolist() == (rest or [])


def test_names_that_look_like_figures_stay_text():
    table = pd.DataFrame({"id": ["007", "8"], "grade": ["1.5", "2"], "text": ["5 stars", "1"], "none": ""})
    assert sortable(table)[0].equals(table)


def test_a_winner_that_is_not_the_best_on_the_test_folds_is_explained():
    table = pd.DataFrame({"mae": [0.5, 0.4, 0.1]}, index=[CONTROL, LINE, "constant"])
    assert why_kept(VoteInfo.model_construct(trials={LINE: {}}), table) == ""
    for kept in ([CONTROL], [LINE, CONTROL]):
        said = why_kept(VoteInfo.model_construct(trials=dict.fromkeys(kept)), table)
        assert said.startswith("Hard-Linear has the best MAE on the test folds")


@pytest.mark.slow
def test_an_old_job_does_not_show_what_a_later_one_wrote_into_its_folder(runs):
    for name, source in ((1, "spiral"), (2, "diamonds")):
        request = TrainingRequest(data=DataSpec(source=source), out=str(runs / "same"))
        Job(runs / ".jobs" / "train" / str(name * 10**18), JobState(request=request, status="done")).save()
    assert (
        "has since been written by the job of"
        in opened("train", section="jobs", job=str(10**18)).info[0].value
    )
    assert not opened("train", section="jobs", job=str(2 * 10**18)).info


@pytest.mark.slow
def test_two_tabs_never_mix_their_forms(runs):
    def tab():
        app = AppTest.from_file(str(APP / "main.py"), default_timeout=60)
        app.session_state["visitor"], app.query_params["run"] = "a" * 32, ""
        return app.run().switch_page("views/train.py").run()

    first, second = tab(), tab()
    second.number_input[0].set_value(7).run()
    first.number_input[1].set_value(8).run()
    assert [field.value for field in tab().number_input[:2]] == [None, 8]


@pytest.mark.slow
def test_a_proposed_folder_that_a_slow_browser_still_sends_is_no_choice(runs):
    def folder_field():
        return next(field for field in app.text_input if field.label == "Folder for the results")

    app = opened("train")
    stale = folder_field().value
    (runs / stale).mkdir(parents=True)
    sent = app._tree.get_widget_states()
    app.run()
    assert folder_field().value == f"{stale}-2"
    app._run(sent)
    assert folder_field().value == f"{stale}-2"


@pytest.mark.slow
def test_the_form_finds_two_raters_and_results_answer_for_them(runs, tmp_path):
    names = dict(zip(PEOPLE, ["rater_a", "rater_b"], strict=False))
    wide_table(gaps=0).drop(columns="cy").rename(columns=names).to_csv(
        path := tmp_path / "two.csv", index=False
    )
    app = opened("train")
    next(group for group in app.button_group if "Local path" in group.options).set_value("Local path").run()
    app.text_input[0].set_value(str(path)).run()
    assert "--label rater_a --label rater_b" in app.code[0].value
    train(path, runs / "two", label=list(names.values()), methods=["sord"], epochs=1, umap=False)
    app = opened("results", folder="runs/two")
    assert app.subheader[0].value == "Is it as good as a rater?"
    assert list(app.dataframe[1].value["rater"]) == ["rater_a", "rater_b"]
    assert "A held-out rater" in list(app.dataframe[2].value["Method"])


@pytest.mark.slow
@pytest.mark.parametrize("goal", ["watch", "verdict"])
def test_opening_every_fold_changes_no_setting_and_a_choice_outlasts_closing_it(goal, runs, table):
    def set_folds(is_open):
        for key in [key for key in app.session_state if key.endswith("is open")]:
            app.session_state[key] = is_open
        assert not app.run().exception

    app = opened("train", goal=goal)
    next(group for group in app.button_group if "Local path" in group.options).set_value("Local path").run()
    command = app.text_input[0].set_value(str(table)).run().code[0].value
    assert len(app.number_input) < 5
    set_folds(True)
    assert len(app.number_input) > 20 and app.code[0].value == command
    next(field for field in app.multiselect if field.label == "Columns to leave out").select("size").run()
    set_folds(False)
    assert "--drop size" in app.code[0].value
