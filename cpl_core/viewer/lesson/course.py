"""The lesson's steps in order, and those that play recorded runs.

Each has one idea. Their numbers come from what is shown, and tests check their claims.
"""

from functools import cache

from cpl_core.viewer.lesson import evidence, findings, foundations, layouts, plates
from cpl_core.viewer.lesson.evidence import demo_view, end_of
from cpl_core.viewer.lesson.step import Question, Recording, Step
from cpl_core.viewer.scene import pack_scene
from cpl_core.viewer.views import UMAP_ARRAYS, RunView, run_view

_HIDDEN_METHODS = ("upl-euclidean", "hard-linear", "regression")
_RATED_METHODS = ("hard-linear", "hard-semicircular")
_RATED_GRADE = 3
_CHALLENGES = {
    "one-peak": "Give every sample one peak.",
    "two-peaks": "Draw a layout that gives two peaks.",
    "bend": "Bend the line, and keep one peak.",
    "collapse": "Collapse the proxies.",
    "hidden-grade": "Find a grade that training never saw.",
    "few-samples": "Learn eight grades from sixteen samples.",
    "small-network": "Grade the rings with a tiny network.",
}


def _raters() -> Step:
    views = [demo_view(method, "spiral-raters") for method in _RATED_METHODS]
    line, arc = map(evidence.match_with_raters, views)
    # Q is no marked symbol here: that is orange, which in the player is the raters' colour.
    return Step(
        "raters",
        "Q against the raters",
        "Q is the layout's guess at which grades get confused. **Raters** show which really are.\n\n"
        f"In these recorded runs, {len(views[0].ratings.names)} simulated raters grade the spiral, and the networks "
        f"learn from them all. The line with dots is Q for grade {_RATED_GRADE}. "
        f"The orange one, R, is what the other raters say when one says {_RATED_GRADE}.",
        Recording("raters", views[0].epochs[-1]),
        Question(
            "Will Hard-Linear's Q end up like R?",
            ("Yes", "No, sharper", "No, flatter"),
            1,
            f"The line stretches, so Q sharpens past the raters: its match reaches **{line.max():.0%}** and then falls "
            f"to **{line[-1]:.0%}**. The semicircle cannot stretch. Its **{arc[-1]:.0%}** was there from the start, "
            "by luck, and was not learned.",
        ),
    )


def _real_data() -> list[Step]:
    views = [demo_view(method, "hidden-grade") for method in _HIDDEN_METHODS]
    (free, count), (line, _), (plain, _) = (evidence.hidden_found(end_of(view)) for view in views)
    return [
        Step(
            "umap",
            "Why UMAP bends a line",
            "Real features have dozens of dimensions, so any picture leaves something out. A popular one, **UMAP**, "
            "only tries to keep each sample beside its neighbours.\n\nHere is one recorded run of "
            "Hard-Linear, drawn both ways.",
            Recording("umap", demo_view("hard-linear").epochs[-1]),
            Question(
                "Its proxies lie on an exact line. Will UMAP end up showing one?",
                ("Yes", "No"),
                1,
                "To UMAP, a band may curl or tear at no cost, as the straightness under each picture shows. "
                "Trust it for who is near whom, and never for a shape.",
            ),
            number=7,
        ),
        Step(
            "hidden",
            "A grade never seen",
            "These recorded runs grade the clarity of real diamonds, but grade "
            f"**{views[0].run.info.settings['hide_class']}** was kept "
            f"out of training. The ◇ marks are its {count} test samples, and its proxy. Regression predicts "
            "the grade as a plain number.",
            Recording("hidden", views[0].epochs[-1]),
            Question(
                "Which can still give those samples their grade?",
                ("None", "Only the line", "The line and regression"),
                2,
                f"A free proxy with no samples is only ever pushed away, and finds **{free}**. On the line it "
                "must lie between "
                f"its neighbours, and finds **{line}**. Regression also knows the order, and finds **{plain}**.",
            ),
            number=9,
        ),
    ]


@cache
def course() -> list[Step]:
    last = Step(
        "challenges",
        "Your turn",
        "Each challenge opens in the playground, where a network trains as it did here. Change what it lets "
        "you, and press "
        "**Check**.\n\nIt trains your set-up afresh, judges what comes out, and gives you a link to hand in.",
        plates.challenge_links(_CHALLENGES),
    )
    return [*foundations.steps(), *layouts.steps(), _raters(), *_real_data(), *findings.steps(), last]


def _slim(view: RunView, every: int = 1) -> RunView:
    """With only what the layouts are drawn from."""
    return run_view(view.run, indices=view.indices[::-every][::-1]).without_arrays("p", "kl")


@cache
def recorded_scenes() -> dict[str, bytes]:
    """By the name of each `Recording`."""
    bare, line = {"lesson": True, "tabs": []}, _slim(demo_view("hard-linear"), 2)
    hidden = [_slim(demo_view(method, "hidden-grade")) for method in _HIDDEN_METHODS]
    views = [{"view": "linear", "note": "as it is"}, {"view": "umap", "note": "by UMAP"}]
    # Each rater's thresholds would be a second idea.
    rated = [
        demo_view(method, "spiral-raters").without_named_raters().without_arrays(*UMAP_ARRAYS)
        for method in _RATED_METHODS
    ]
    return {
        "raters": pack_scene(rated, bare | {"key": "raters", "initial": {"focusClass": _RATED_GRADE}}),
        "umap": pack_scene([line, line], bare | {"key": "umap", "straightness": True}, views),
        "hidden": pack_scene(hidden, bare | {"key": "hidden"}),
    }
