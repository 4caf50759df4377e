"""A paper's tables and figures."""

import io
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cpl_core import find_runs, open_run
from cpl_core.analysis.inference import rankings
from cpl_core.analysis.metrics import score
from cpl_core.analysis.per_class import confusion_counts, held_out_distributions
from cpl_core.analysis.reports.report import Report
from cpl_core.analysis.scores.table import comparison_scores
from cpl_core.cli import main
from cpl_core.cli.report import results_in
from cpl_core.common.locations import DEMOS
from cpl_core.exports.charts import drawing as charts
from cpl_core.exports.charts.reports import named_charts
from cpl_core.exports.paper.escaping import escaped
from cpl_core.exports.paper.methods import methods_latex
from cpl_core.exports.paper.repeating import repeating_script
from cpl_core.exports.paper.splits import report_splits
from cpl_core.exports.paper.tables import report_latex
from cpl_core.exports.series import figures as series_figures
from cpl_core.exports.series.choice import best_series
from cpl_core.exports.series.curves import curves
from cpl_core.grading.data_again import WholeSplits
from tests.support.results import CONTROL, LINE, store_comparison
from tests.support.samples import graded_table
from tests.support.workers import working_here

MAES = {CONTROL: 0.5, LINE: 0.3, "regression": 0.7}
FIXTURES = Path(__file__).parent / "fixtures"
NAME, GRADES = "a_b & 5% ≥ 膝's", ["<5", r"\fünf", "≥10 膝", "[x]"]
QUICK = ["--epochs", "2", "--width", "8", "--tracked", "40", "--snapshots", "2"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Three methods, two backbones, two sizes and two seeds, on groups with copies. It holds paper.zip."""
    folder, table = tmp_path_factory.mktemp("private"), graded_table(120)
    table = table.assign(id=[f"s{row}" for row in table.index], shop=table.index // 2)
    table = table.assign(grade=np.array(GRADES)[table["grade"] - 3])
    copies = table[:10].assign(id=[f"copy{row}" for row in range(10)], shop=np.arange(10) + 100)
    pd.concat([table, copies]).to_csv(folder / f"{NAME}.csv", index=False)
    training = [
        "train",
        folder / f"{NAME}.csv",
        "--out",
        folder / "runs",
        "--classes",
        ",".join(GRADES),
        *QUICK,
    ]
    training += ["--group", "shop", "--seed", "0", "--seed", "1", "--no-umap"]
    training += ["--sweep", "backbone=mlp,residual-mlp", "--sweep", "dim=2,4"]
    training += ["--method", CONTROL, "--method", LINE, "--method", "soft-binomial-euclidean"]
    for command in (training, ["export", folder / "runs", "-o", folder / "paper.zip", "--width", 4]):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, command)))
        assert not stop.value.code
    return folder


def figures_in(file):
    """By name, each one's width in inches."""
    archive = ZipFile(file)
    names = re.findall(r"includegraphics.*{(.*)}", archive.read("figures.tex").decode())
    assert {f"{name}.{kind}" for name in names for kind in ("pdf", "svg")} < {*archive.namelist()}
    boxes = {name: re.search(rb"MediaBox \[ 0 0 ([\d.]+)", archive.read(f"{name}.pdf")) for name in names}
    return {name: round(float(box[1]) / 72, 2) for name, box in boxes.items()}


def repeat(script, cpl):
    """Runs its commands but the last, which exports."""
    lines = [shlex.split(line, comments=True) for line in script.replace("\\\n", "").splitlines()]
    *training, export = [words[1:] for words in lines if words[:1] == ["cpl"]]
    assert export[:2] == ["export", "repeated"]
    for words in training:
        cpl(*words)
    return Report(*results_in(Path("repeated")))


@pytest.mark.slow
def test_the_script_repeats_a_study_and_nothing_names_a_private_folder(study, cpl, tmp_path, monkeypatch):
    archive = ZipFile(study / "paper.zip")
    assert not [name for name in archive.namelist() if study.name.encode() in archive.read(name)]
    assert f"torch=={find_runs(study)[0][0].info.versions['torch']}" in archive.read("versions.txt").decode()
    monkeypatch.chdir(tmp_path)
    shutil.copy(study / f"{NAME}.csv", tmp_path)
    again = repeat(archive.read("repeat.sh").decode(), cpl).numbers()
    first = pd.read_csv(io.BytesIO(archive.read("results.csv")))
    assert len(first) == 13 and list(first["method"]) == list(again["method"])
    figures = ["repeats", "mae", "rps", "rps_sd", "difference", "ci_low"]
    np.testing.assert_allclose(again[figures].astype(float), first[figures], atol=1e-6)


@pytest.mark.slow
@working_here()
def test_the_script_repeats_a_comparison_and_folds_with_own_code(table, cpl, tmp_path, monkeypatch):
    own = shutil.copy(Path(__file__).parent.parent / "examples" / "zigzag.py", tmp_path)
    methods = ["--method", CONTROL, "--method", f"{own}:Zigzag", "--folds", 2, *QUICK]
    quick = ["--repeats", 1, "--trials", 1, "--inner-folds", 1, "--seed", 3]
    cpl("compare", table, "--out", tmp_path / "all" / "c", *methods, *quick, "--sweep", "train-size=30")
    cpl("train", table, "--out", tmp_path / "all" / "t", *methods, "--drop", "weight", "--no-umap")
    report = Report(*results_in(tmp_path / "all"))
    script, said = repeating_script(report), methods_latex(report)
    assert str(tmp_path) not in script + said + report_latex(report) and script.count("cpl train") <= 2
    assert "2 folds, stratified by grade, with the seed 3" in said and "train size = 30" in said
    monkeypatch.chdir(tmp_path)
    np.testing.assert_allclose(repeat(script, cpl).numbers()["rps"], report.numbers()["rps"], atol=1e-6)
    tested = report_splits(report, WholeSplits()).table.query("part == 'test'")
    assert tested.groupby("seed")["id"].agg(["size", "nunique"]).to_numpy().tolist() == [[160, 160]] * 2


@pytest.mark.slow
def test_the_split_lists_every_sample_or_says_that_it_does_not(study, tmp_path):
    split = pd.read_csv(io.BytesIO(ZipFile(study / "paper.zip").read("split.csv")))
    assert list(split.columns) == ["data", "setting", "seed", "fold", "id", "part"]
    runs = find_runs(study)[0]
    for run in runs:
        parts = split[split["seed"] == run.info.seed].set_index("id")["part"]
        assert parts.value_counts().to_dict() == run.info.samples
        assert list(parts[run.tracked.texts.ids]) == [
            ["train", "val", "test"][own] for own in run.tracked.parts
        ]
        assert all(parts[f"copy{row}"] == parts[f"s{row}"] for row in range(10))
    lacking = report_splits(Report(runs), WholeSplits(tmp_path / "gone.csv"))
    assert "--data" in lacking.gaps[NAME] and len(lacking.table) < len(split)


@pytest.mark.slow
def test_the_methods_say_what_was_done(study):
    said = ZipFile(study / "paper.zip").read("methods.tex").decode()
    facts = [
        "130 samples in 4 ordered grades",
        "Each seed drew its own split",
        "the column shop",
        "numbered 10",
    ]
    facts += [
        "residual multilayer",
        "2 or 4 dimensions",
        "2 epochs with AdamW",
        "the seeds 0 and 1",
        r"$\alpha$ = 6",
    ]
    facts += ["within one standard error", "paired by test sample"]
    assert [fact for fact in facts if fact not in said] == [] and "Poisson" not in said


@pytest.mark.parametrize(
    "folder",
    ["format-1", "format-2/comparison", "format-2/own-method", "format-2/text", "release-1.2/frozen"],
)
def test_stored_results_get_methods_that_claim_nothing_of_copies(folder):
    report = Report(*results_in(FIXTURES / folder))
    said, script = methods_latex(report), repeating_script(report)
    assert "if there were any, could lie" in said and "None" not in said + script
    assert "the lowest validation MAE." in said
    assert "An earlier release split" in script and not re.search(r"[ ':]/\w", script.partition("\n")[2])
    assert len(report_splits(report).table)


@pytest.mark.slow
def test_a_study_is_one_table_with_a_column_for_each_factor(study):
    text = ZipFile(study / "paper.zip").read("tables.tex").decode().partition(r"\end{table*}")[0]
    header, *rows = [line.split(" & ") for line in text.splitlines() if line.endswith(r"\\")]
    assert text.count(r"\begin{tabular}") == 1 and len(rows) == 13 and len(header) <= 8
    assert header[:4] == ["Method", "Backbone", "Dim", "MAE"] and rows[3][1:3] == ["residual-mlp", "4"]
    assert (
        rf"\caption{{Results on the test set of {escaped(NAME)}, at the epoch that validation chose." in text
    )


@pytest.mark.slow
def test_what_helps_is_a_table_and_a_chart(study, cpl, tmp_path):
    archive = ZipFile(study / "paper.zip")
    for kind in ("csv", "svg"):
        cpl("export", study / "runs", "-o", tmp_path / f"f.{kind}", "--table", "factors")
    factors = pd.read_csv(tmp_path / "f.csv").set_index("level")
    assert archive.read("factors.csv") == (tmp_path / "f.csv").read_bytes()
    runs = find_runs(study)[0]
    maes = pd.Series([run.progress.measures["test"]["mae"] for run in runs])
    by_backbone = maes.groupby([run.info.settings["backbone"] for run in runs]).mean()
    assert factors["difference"]["residual-mlp"] == pytest.approx(by_backbone.diff().iloc[1])
    assert "BACKBONE, against mlp" in (tmp_path / "f.svg").read_text("utf-8")
    assert "What helps on" in archive.read("tables.tex").decode()
    assert (
        "only where its interval excludes zero" in archive.read("figures.tex").decode().split("end{figure")[0]
    )


@pytest.mark.slow
def test_figures_show_the_best_series_and_their_legends_fit(study, monkeypatch):
    runs = find_runs(study)[0]
    for run in runs:
        run.progress.measures["test"]["mae"] = 1 / run.info.settings["dim"] + (run.info.method == CONTROL)
    series = best_series(runs)
    assert len(series.runs) == 8 and "the 7 with the best MAE" in series.choice
    assert sum(label.endswith("dim 4") for label in series.runs) == 5

    def entries_that_fit(made, *_):
        made.set_dpi(300)
        made.draw_without_rendering()
        (legend,) = [legend for owner in (made, *made.subfigs) for legend in owner.legends]
        box = legend.get_window_extent()
        assert made.bbox.contains(*box.min) and made.bbox.contains(*box.max)
        assert not any(box.overlaps(axes.get_tightbbox()) for axes in made.axes)
        return len(legend.texts)

    for module in (charts, series_figures):
        monkeypatch.setattr(module, "figure_bytes", entries_that_fit)
    long = series._replace(runs={f"{label} {'wide ' * 12}": own for label, own in series.runs.items()})
    assert curves(long, "mae", "test", 3.3).draw("pdf") == 8
    sweep = next(own.chart for own in named_charts(Report(runs)) if own.kind == "sweep")
    assert charts.charts_bytes([sweep], "pdf", width=3.3) == 6


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_it_compiles_whatever_the_names_hold(study, tmp_path):
    ZipFile(study / "paper.zip").extractall(tmp_path)
    letters = "".join(
        map(chr, [*range(0x250), *range(0x370, 0x460), *range(0x2000, 0x2270), 0x1F600, 0xFEFF])
    )
    names = [letters[start : start + 12] for start in range(0, len(letters), 12)] + ["*a", "[1]", r"\fi\end"]
    rows = "".join(rf"\begin{{tabular}}{{l}}a\\ {escaped(name)}\end{{tabular}}\par " for name in names)
    with (tmp_path / "methods.tex").open("a", encoding="utf-8") as file:
        file.write(
            rows + rf"\begin{{table}}[h]\caption{{{escaped(letters[:200] + letters[-40:])}}}\end{{table}}"
        )
    done = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "paper"],
        cwd=tmp_path,
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-1000:]


@given(st.text(st.sampled_from(r"\{}%&#_$^~[]*`-a1 é≥膝😀" + "\n\u0301\x00")))
def test_escaped_text_is_ascii_for_pdflatex_and_closes_its_braces(text):
    written = re.sub(r"\\ifdefined\\Umathchar{[^\x00-\x7f]+}", "", escaped(text))
    bare = re.sub(r"\\.", "", written)
    assert written.isascii() and bare.count("{") == bare.count("}") and not set(bare) & set("%&#_\n")


def test_latex_has_the_best_in_bold_and_the_verdicts_marked(tmp_path):
    comparison = store_comparison(tmp_path, MAES, data=("a_1", "Method"))
    overview, first, _, pooled, *_ = report_latex(Report(compared=[comparison])).split("end{table*}")
    assert r"Method & a\_1 & Method" in overview
    for table in (overview, first):
        rows = dict(row.split(" & ")[:2] for row in reversed(table.splitlines()) if " & " in row)
        assert re.fullmatch(r"\\textbf{0\.\d+}.*ast.*", rows["Hard-Linear"])
        assert re.fullmatch(r"0\.\d+.*dagger.*", rows["Regression"])
        assert re.fullmatch(r"0\.\d+", rows["UPL, Euclidean"])
    assert "2 data sets" in pooled and re.search(r"^Hard-Linear & \$-0.*ast", pooled, re.MULTILINE)
    # Higher is better for accuracy, which has the same figures here.
    assert re.search(r"^Regression.*textbf{[67]\d\.\d}", first, re.MULTILINE)


@pytest.mark.slow
def test_a_comparison_gives_its_differences_ranks_and_map_at_a_columns_width(tmp_path, cpl):
    store_comparison(tmp_path / "c", MAES, data=("é", "ü"), conditions=("plain", "train_size=40"))
    cpl("export", tmp_path / "c", "-o", tmp_path / "paper.zip")
    maps = ["map-mae-gained-over-its-control", "map-mae-gained-over-the-best-baseline"]
    assert figures_in(tmp_path / "paper.zip") == dict.fromkeys(
        ["factors", "factors-1", "differences", "differences-3", "ranks", *maps, "pooled"], 3.3
    )


@pytest.mark.slow
def test_runs_give_curves_confusion_matrices_p_against_q_and_geometry(study):
    kinds = ["factors", "sweep-dim", "curves", "confusion", "p-against-q"]
    kinds += ["within-between", "sample-order", "first-axis-share", "q-peak"]
    assert figures_in(study / "paper.zip") == {f"{kind}-a-b-5-s": 4 for kind in kinds}


@pytest.mark.slow
def test_one_run_without_proxies_gets_them_too(tmp_path, cpl):
    cpl("export", DEMOS / "hidden-grade", "-o", tmp_path / "paper.zip", "--method", "regression")
    said = ZipFile(tmp_path / "paper.zip").read("figures.tex").decode()
    assert list(figures_in(tmp_path / "paper.zip").values()) == [3.3] * 7 and "against Q (line)" not in said


def test_class_tables_agree_with_the_runs_own_measures():
    run = open_run(DEMOS / "spiral" / "hard-linear-seed0")
    counts, (p, q) = confusion_counts([run, run], "test"), held_out_distributions([run, run], 60)
    assert counts.sum() == 2 * run.info.samples["test"]
    assert counts.trace() / counts.sum() == pytest.approx(run.progress.measures["test"]["accuracy"])
    np.testing.assert_allclose([p.sum(axis=1), q.sum(axis=1)], 1, atol=1e-3)


def test_regression_has_a_row_in_the_map_that_moves_no_other(tmp_path):
    scores = comparison_scores(store_comparison(tmp_path, MAES | {"spaced-linear": 0.48}))
    gains = rankings.gains(scores, "control").set_index("method")
    assert (
        list(gains["gain"]) == pytest.approx([0.2, 0.02, -0.2], abs=0.02) and gains.index[-1] == "regression"
    )
    without = rankings.gains(scores[scores["method"] != "regression"], "control").set_index("method")
    assert gains[:-1].equals(without)


def test_the_further_metrics():
    labels, predicted = np.array([0, 0, 0, 1, 3, 3]), np.array([0, 0, 1, 1, 3, 0])
    measures = score(labels, predicted, np.eye(4)[predicted])
    found = [measures[name] for name in ("within_one", "worst_class_mae", "least_sensitivity")]
    assert found == pytest.approx([5 / 6, 1.5, 0.5])


@pytest.mark.slow
def test_scores_that_were_stored_without_the_further_metrics_show_none(tmp_path, cpl):
    store_comparison(tmp_path / "new", MAES)
    further = ["within_one", "worst_class_mae", "least_sensitivity"]
    store_comparison(tmp_path / "old", MAES, lambda scores: scores.drop(columns=further))
    assert "best Worst class MAE" in cpl("report", tmp_path / "new", "--metric", "worst_class_mae").out
    assert "has no Within one" in cpl("report", tmp_path / "old", "--metric", "within_one").out
    cpl("export", tmp_path / "old", "-o", tmp_path / "paper.zip", "--metric", "within_one")
