"""Judged scores and ranks in words."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from cpl_core.analysis.inference import rankings
from cpl_core.analysis.inference.differences import counterpart, is_guess_unbeaten
from cpl_core.analysis.inference.significance import LEVEL, critical_difference
from cpl_core.analysis.reports.tables import figure_text
from cpl_core.analysis.scores.levels import short_settings
from cpl_core.analysis.scores.measures import MEASURES, verdict_word
from cpl_core.methods.catalog import BEST_CPL, CONSTANT, method_title
from cpl_core.runs.schema import VoteInfo

_MOST_NAMED = 8
_CONDITIONS = {
    "train_size": "{} samples",
    "hide_class": "class {} hidden",
    "dim": "D = {}",
    "bins": "{} grades",
}


def enumerated(words: Sequence[str], most: int | None = None) -> str:
    """As in "a, b and c". Where there are more than `most`, the last place counts the rest."""
    if most and len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def condition_title(changed: Mapping[str, Any]) -> str:
    for name, value in changed.items():
        if name == "label_noise":
            return f"{100 * value:g}% wrong labels"
        return _CONDITIONS.get(name, f"{name.replace('_', ' ')} {{}}").format(value)
    return "as it is"


def _title(method: str) -> str:
    # Titles hold commas themselves.
    title = method_title(method)
    return title.replace(", ", " (") + ")" * (", " in title)


def _named(rows: pd.DataFrame) -> str:
    settings: Iterable[str] = rows.get("setting", [""] * len(rows))
    titles = [
        _title(method) + f" [{setting}]" * bool(setting)
        for method, setting in zip(rows.index, settings, strict=True)
    ]
    return enumerated(titles, _MOST_NAMED)


def _are(rows: pd.DataFrame, word: str) -> str:
    return f"{_named(rows)} {'is' if len(rows) == 1 else 'are'} {word}"


def _by_verdict(rows: pd.DataFrame, *words: str) -> list[tuple[str, pd.DataFrame]]:
    return [(word, own) for word in words if len(own := rows[rows["verdict"] == word])]


def _best_first(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    """The methods that have this metric."""
    methods = table[table.index != CONSTANT].dropna(subset=metric)
    return methods.sort_values(metric, ascending=not MEASURES[metric].higher_is_better, kind="stable")


def _against_control(place: str, table: pd.DataFrame, control: str, metric: str) -> str:
    rows = _best_first(table, metric)
    layouts = rows[rows["is_layout"]]
    judged, kind = (layouts, "layout") if (layouts.index != control).any() else (rows, "method")
    better, worse = (judged[judged["verdict"] == word] for word in ("better", "worse"))
    against = f"{_title(control)}, the control, by more than the noise"
    if verdict_word(1, metric) == "higher":
        sides = [f"{word} with {_named(own)}" for word, own in _by_verdict(judged, "higher", "lower")]
        found = ", and ".join(sides) + ", than" if sides else f"not different with any {kind} than"
        return f'{place}, the measure "{MEASURES[metric].title}" is {found} with {against}.'
    if len(better):
        opening = f"a {kind} helps: {_named(better)} {'beats' if len(better) == 1 else 'beat'} {against}"
    else:
        opening = f"no {kind} beats {against}"
    if len(worse):
        opening += f", {'but' if len(better) else 'and'} {_are(worse, 'worse')}"
    others = rows[~rows["is_layout"]] if kind == "layout" else rows[:0]
    rest = " ".join(f"{_are(own, word)}." for word, own in _by_verdict(others, "better", "worse"))
    room = "" if len(better) else _room(judged, kind, metric)
    return f"{place}, {opening}.{room}" + f" Of the other methods, {rest}" * bool(rest)


def _room(rows: pd.DataFrame, kind: str, metric: str) -> str:
    """How large a gain the intervals still allow."""
    gain = (rows["ci_high"] if MEASURES[metric].higher_is_better else -rows["ci_low"]).max()
    if not gain > 0:
        return ""
    title = MEASURES[metric].title
    return f" The data leaves room for a {kind} to gain up to {figure_text(gain, metric)} in {title}."


def trade_off(table: pd.DataFrame, control: str) -> str:
    """Of `judge`: the layouts that make fewer far misses, at what cost, and whether the median alone would do that."""
    if "far_misses_verdict" not in table:
        return ""
    fewer = table[table["is_layout"] & table["far_misses_verdict"].eq("better")].sort_values("far_misses")
    controls = table[table.index == control]
    place = None if fewer.empty else counterpart(fewer["choices"].iloc[0], list(controls["choices"]))
    if place is None:
        return ""
    ours, theirs = fewer.iloc[0], controls.iloc[place]

    def both(name: str) -> str:
        return f"{ours[name]:.1%} against {theirs[name]:.1%}"

    cost = "at a cost in accuracy" if ours["accuracy_verdict"] == "worse" else "at no clear cost in accuracy"
    said = (
        f"{_named(fewer[:1])} is two grades off or more less often than the control, {both('far_misses')}, "
        f"{cost}, {both('accuracy')}."
    )
    if len(fewer) > 1:
        said += f" {_named(fewer[1:])} also {'makes' if len(fewer) == 2 else 'make'} fewer such far misses."
    if not (kept := ours["median_far_misses_verdict"]):
        return said
    own = f"so the layout itself {'makes a difference' if kept == 'better' else 'shows no gain'}"
    return f"{said} If both predict their medians, the far misses are {both('median_far_misses')}, {own}."


def _against_constant(table: pd.DataFrame) -> str:
    """Empty unless the constant guess is unbeaten."""
    if (maes := table["mae"][table["unbeaten"]]).empty:
        return ""
    its = f", whose MAE is {figure_text(maes.iloc[0], 'mae')}" if len(maes) == 1 else ""
    return f"No method clearly beats a constant guess, always the median class{its}."


def finding(data: str, table: pd.DataFrame, control: str, metric: str = "mae") -> str:
    """Of `judge`: what it shows of the control and of the constant guess. Empty if nothing could be tested."""
    table = table.assign(setting=short_settings(table))
    was_tested = table["p_holm"][table.index != CONSTANT].notna().any()
    tested = _against_control(f"On {data}", table, control, metric) if was_tested else ""
    return " ".join(filter(None, [trade_off(table, control), tested, _against_constant(table)]))


def verdict(data: str, table: pd.DataFrame, control: str, metric: str = "mae") -> str:
    """Of `judge`, for a comparison. It names the best method too, unless none beats the constant guess."""
    title, rows = MEASURES[metric].title, _best_first(table, metric)
    has_control = control in table[metric].dropna()
    if not has_control:
        opening = f"On {data}, the control has no {title}, so there is nothing to compare with."
    elif len(rows) == 1:
        opening = f"On {data}, one method was tested."
    else:
        tested = _against_control(f"On {data}", table, control, metric)
        opening = f"{trade_off(table, control)} {tested}".strip()
    if (unbeaten := _against_constant(table)) or not has_control or rows.empty:
        return f"{opening} {unbeaten}".strip()
    shown = [f"{figure_text(rows[metric].iloc[0], metric)}, from {_named(rows[:1])}"]
    if rows.index[0] != control:
        shown.append(f"the control has {figure_text(table[metric][control], metric)}")
    return f"{opening} The best {title} is {'; '.join(shown)}."


def why_kept(vote: VoteInfo, table: pd.DataFrame, metric: str = "mae") -> str:
    """Why the winner is not the method that `verdict` calls the best in this table. Empty where it is."""
    best = _best_first(table, metric)[:1] if metric in table else table[:0]
    if best.empty or list(vote.trials) == list(best.index):
        return ""
    return (
        f"{_named(best)} has the best {MEASURES[metric].title} on the test folds, but a winner that was chosen by "
        "those would have no fair test left."
    )


def pooled_verdict(table: pd.DataFrame, count: int, control: str, metric: str = "mae") -> str:
    """Of `differences.pooled`, over so many data sets."""
    by_gain = table.assign(setting=short_settings(table), **{metric: table["difference"]})
    return _against_control(f"Pooled over the samples of {count} data sets", by_gain, control, metric)


def method_of_test(table: pd.DataFrame) -> str:
    """Of `judge`: how its intervals were made, for a paper."""
    tested = table[table["p_holm"].notna()]
    if tested.empty:
        return "No difference was tested, since that needs two methods on two or more seeds or folds."
    by_samples = (
        "Differences are paired by test sample, with the samples of a group as one unit. Their variance is that "
        "between the units, raised by up to a factor of two because test samples also train, and that between seeds "
        "or folds, each with its own Student's t."
    )
    by_fits = (
        "Differences are paired by seed or fold, and tested by Student's t with Nadeau and Bengio's correction and "
        "at most four degrees of freedom."
    )
    return (
        f"{by_samples if tested['by_samples'].all() else by_fits} The 95% intervals are widened by Holm's correction "
        "for the number of methods, and a method is called different only where its interval excludes zero."
    )


def rank_verdict(ranked: pd.DataFrame, control: str, scores: pd.DataFrame | None = None) -> str:
    """Of `rankings.ranks`, over two data sets or more. `scores` are those that were ranked."""
    if scores is not None and all(is_guess_unbeaten(own) for _, own in scores.groupby("data")):
        return f"On none of the {len(ranked)} data sets does a method clearly beat a constant guess."
    means, (count, methods) = ranked.mean().sort_values(kind="stable"), ranked.shape
    named = [name for name in dict.fromkeys([BEST_CPL, control, "gradient-boosting"]) if name in means[1:]]
    others = "".join(f"; {method_title(name)}: {means[name]:.1f}" for name in named)
    text = f"Over {count} data sets, the best mean rank is {means.iloc[0]:.1f}, from {_title(means.index[0])}{others}."
    if rankings.friedman_p(ranked) >= LEVEL:
        return f"{text} Equal methods could differ that much by chance."
    return f"{text} Ranks less than {critical_difference(methods, count):.1f} apart may differ by chance."
