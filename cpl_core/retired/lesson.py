"""The nine steps of the lesson in releases 1.0 and 1.1, each with a scene from the demos."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cpl_core.methods.catalog import PROXY_METHODS
from cpl_core.viewer.lesson import evidence, verdict
from cpl_core.viewer.lesson.evidence import Moment, demo_view, end_of
from cpl_core.viewer.scene import pack_scene
from cpl_core.viewer.views import CLEAR_PEAK, RunView, run_view


@dataclass(frozen=True)
class Step:
    text: str
    # LaTeX, with \\ between its lines.
    formula: str
    views: list[RunView]
    # The player's starting state, its other Config fields, and each panel's overrides.
    initial: dict[str, Any]
    config: dict[str, Any] = field(default_factory=lambda: {"tabs": ["distributions"]})
    panels: list[dict[str, str]] = field(default_factory=list)

    def scene(self, key: str) -> bytes:
        return pack_scene(
            self.views, {"key": key, "lesson": True, "initial": self.initial, **self.config}, self.panels
        )


def _on_two_peaks(moment: Moment) -> dict[str, Any]:
    sample = moment.view.keys[evidence.second_peaks(moment).argmax()]
    return {"epoch": moment.epoch, "sample": sample, "colour": "peaks"}


def why_order_matters() -> Step:
    near, far = evidence.equally_accurate_pair([demo_view(method) for method in PROXY_METHODS])
    return Step(
        f"""Grades, ages and severities have an order, and a miss by one class is less wrong than a miss by four.

These two half-trained predictors are both right on **{near.measure("accuracy"):.0%}** of the test samples.
The left one's misses stay near the diagonal of its confusion matrix: its mean absolute error is
**{near.measure("mae"):.2f}** classes. The right one's is **{far.measure("mae"):.2f}**.
Accuracy cannot tell them apart.""",
        r"\mathrm{MAE} = \frac{1}{n} \sum_i \lvert \hat y_i - y_i \rvert",
        [run_view(moment.view.run, indices=[moment.view.indices[moment.position]]) for moment in (near, far)],
        {"colour": "error", "part": "test", "regions": False},
        {"still": True, "tabs": ["confusion"]},
        [{"note": f"at epoch {moment.epoch:g}"} for moment in (near, far)],
    )


def free_proxies_tangle() -> Step:
    end = end_of(demo_view("upl-euclidean"))
    clear = (evidence.second_peaks(end) > CLEAR_PEAK).mean()
    return Step(
        f"""Each class gets a **proxy**, a triangle in the feature space. A sample is given the class of its
most similar proxy.

Nothing here tells the proxies about order, so the dashed chain tangles, and distant classes end up
side by side. So a sample's distribution P gets a second peak. Most are faint (yellow), but in
**{clear:.0%}** of the samples it is clear (red), as in the ringed one's bars. Press Play to watch it happen.""",
        r"P_k(f) = \operatorname{softmax}_k \operatorname{sim}(f, p_k) \\"
        r"\operatorname{sim}(a, b) = -\log(1 + \lVert a - b \rVert^2)",
        [end.view],
        _on_two_peaks(end),
    )


def the_basic_loss() -> Step:
    end = end_of(demo_view("hard-linear"))
    by_loss = np.argsort(end.view.arrays["kl"][-1])
    return Step(
        """**P** says how similar a sample *f* is to each proxy. **Q** says the same of the proxy of its true class *y*.

The basic loss asks the sample to see the proxies as its own proxy sees them. It is zero when P equals Q.
Q is held constant: no gradient passes through it.

The table fills the formula in for the ringed sample. Try others, near their proxy and far from it.""",
        r"Q_k(y) = \operatorname{softmax}_k \operatorname{sim}(p_y, p_k) \\"
        r"\mathrm{KL}(Q \,\Vert\, P) = \sum_k Q_k \log \frac{Q_k}{P_k}",
        [end.view],
        {
            "epoch": end.epoch,
            "tab": "formula",
            "sample": end.view.keys[by_loss[len(by_loss) * 9 // 10]],
        },
        {"tabs": ["formula", "distributions"]},
    )


def line_and_semicircle() -> Step:
    moment = evidence.latest_with_two_peaks(demo_view("hard-semicircular"))
    return Step(
        f"""Hard-CPL fixes the layout. On the **line**, the distance from any point to the proxies falls and then
rises, so every P has one peak, at every epoch.

On the **semicircle** that promise stops at the empty half: a sample there is near both ends, as the
ringed one is at epoch {moment.epoch:g}. The angles are fixed, so this Q never changes.""",
        r"p_k = k \, v \\ p_k = \cos(k\theta)\, e_0 + \sin(k\theta)\, e_1 \\"
        r"\theta = \pi / (K - 1)",
        [demo_view("hard-linear"), moment.view],
        _on_two_peaks(moment),
    )


def soft_layouts() -> Step:
    views = [demo_view("soft-poisson-euclidean"), demo_view("soft-binomial-euclidean")]
    poisson, binomial = (views[0].run.info.settings[name] for name in ("tau_poisson", "tau_binomial"))
    return Step(
        f"""Soft-CPL leaves the proxies free, and pulls each Q towards a one-peaked target **U**.

The **Poisson** target is narrow for low classes and wide for high ones, so its gaps are widest at the low end.
The **binomial** target treats both ends alike.

U is shown as the runs were trained, with **τ** = {poisson:g} and {binomial:g}. Move τ: lower is sharper.""",
        r"U_k(y) \propto \operatorname{pmf}(k; y)^{1/\tau} \\"
        r"L = \mathrm{KL}(Q \,\Vert\, P) + \alpha \, \mathrm{KL}(U \,\Vert\, Q)",
        views,
        {"epoch": views[0].epochs[-1]},
        {"tabs": ["distributions"], "tauSlider": True},
    )


def what_breaks() -> Step:
    views = [
        *(demo_view("soft-binomial-euclidean", folder) for folder in ("spiral", "spiral-alpha-0")),
        *(demo_view("hard-linear", folder) for folder in ("spiral", "spiral-q-gradient")),
    ]
    ends = [end_of(view) for view in views]
    right = [f"{end.measure('accuracy'):.0%}" for end in ends]
    return Step(
        f"""The basic loss has a cheap way to zero: put all proxies in one place. Then every P and every Q is flat.

With **α = 0** nothing keeps free proxies from one another. The clumps drift apart, but all
{len(views[1].run.info.classes)} proxies end on just **{evidence.count_clumps(ends[1])}** spots, as the numbers show.
Accuracy falls from {right[0]} to **{right[1]}**.

With a **gradient through Q** the line shrinks to a point: from {right[2]} to **{right[3]}**.

Each pair of pictures has one fixed scale. Press Play.""",
        r"p_0 = \dots = p_{K-1} \\ \Rightarrow\; P = Q = 1/K",
        views,
        {"epoch": views[0].epochs[-1], "lock": True, "regions": False},
        {"tabs": ["distributions", "layout"], "scaleGroup": 2},
        [{"note": note} for note in ("as published", "α = 0", "as published", "gradient through Q")],
    )


def umap_bends() -> Step:
    end = end_of(demo_view("hard-linear"))
    linear, umap = (evidence.straightness(end.view.picture(name)[1][-1]) for name in ("linear", "umap"))
    return Step(
        f"""One run, two views. Its proxies lie on an exact line. Their straightness is
**{linear:.2f}** in the linear view, and **{umap:.2f}** in UMAP.

UMAP only keeps each sample near its neighbours. A band may curl or tear at no cost.

Trust the **linear view** for shape, distance and motion. Trust **UMAP** for who is near whom.""",
        r"\text{straightness} = \frac{\lVert p_{K-1} - p_0 \rVert}{\sum_k \lVert p_{k+1} - p_k \rVert}",
        [end.view, end.view],
        {"epoch": end.epoch},
        panels=[
            {"view": "linear", "note": f"linear view: straightness {linear:.2f}"},
            {"view": "umap", "note": f"UMAP: straightness {umap:.2f}"},
        ],
    )


def a_grade_never_seen() -> Step:
    views = [demo_view(method, "hidden-grade") for method in ("upl-euclidean", "hard-linear", "regression")]
    hidden = views[0].run.info.settings["hide_class"]
    (free, count), (line, _), (plain, _) = (evidence.hidden_found(end_of(view)) for view in views)
    return Step(
        f"""These runs grade the clarity of gems, but grade **{hidden}** was kept out of
training. The ◇ marks are its {count} test samples, and its proxy.

A free proxy with no samples is only ever pushed away: the control finds **{free}** of them. On the **line** the
proxy must lie between its neighbours, where those samples land: it finds **{line}**.

Plain regression also knows the order, and finds **{plain}**. Press Play.""",
        r"p_k = \tfrac{1}{2} (p_{k-1} + p_{k+1})",
        views,
        {"epoch": views[0].epochs[-1], "focusClass": views[0].hidden_class},
    )


# By title. The step on the evidence has charts in place of a player. Its number is in people's links, so it stays.
STEPS: dict[str, Callable[[], Step]] = {
    "Why order matters": why_order_matters,
    "Free proxies tangle": free_proxies_tangle,
    "P, Q and the basic loss": the_basic_loss,
    "The line and the semicircle": line_and_semicircle,
    "Soft layouts": soft_layouts,
    "What breaks": what_breaks,
    "Why UMAP bends a line": umap_bends,
    "What the evidence says": lambda: Step(verdict.verdict_text(), verdict.FORMULA, [], {}),
    "A grade never seen": a_grade_never_seen,
}
