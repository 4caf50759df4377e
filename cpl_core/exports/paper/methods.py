"""A paper's paragraph of methods, written from what a folder records and from nothing else."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from cpl_core.analysis.reports.report import Report
from cpl_core.analysis.reports.verdicts import method_of_test
from cpl_core.analysis.scores.levels import factor_title
from cpl_core.common.errors import counted
from cpl_core.data.splits import PARTS
from cpl_core.exports.paper.escaping import escaped
from cpl_core.exports.paper.repeating import compared_infos, counted_runs, every_info, versions_in
from cpl_core.methods.catalog import CONSTANT, method_title
from cpl_core.runs.comparison import Comparison
from cpl_core.runs.migrations import compared_ignoring_copies
from cpl_core.runs.private_paths import file_name
from cpl_core.runs.reader import Run
from cpl_core.runs.schema import Panel, RunInfo
from cpl_core.settings import MethodOptions, Settings

_NOUNS = {"images": "images", "text": "texts"}
_PART_WORDS = {"train": "training", "val": "validation", "test": "test"}
_MOST_NAMED_CLASSES = 8
_NETWORKS = {
    "mlp": "a multilayer perceptron with two hidden layers",
    "residual-mlp": "a residual multilayer perceptron",
    "cnn": "a network of four convolutions, trained from scratch",
}
_AUGMENTATIONS = {
    "none": "not augmented",
    "flip": "mirrored left to right",
    "flips": "mirrored both ways",
    "crop": "mirrored and cropped at random",
    "strong": "mirrored, cropped, changed in colour and partly erased at random",
}
_SCHEDULES = {"cosine": "a warm-up followed by a cosine decay", "constant": "no schedule"}
# A setting gets its sentence where it is not the default.
_FURTHER = {
    "pieces": "Each numeric column was also cut into {} linear pieces.",
    "average": "The weights were averaged over about {} epochs.",
    "balance": "Every grade was drawn equally often.",
    "class_weights": "The loss was weighted so that every grade counted equally.",
    "decision": "The predicted grade was the median of the predicted distribution.",
    "train_size": "The training set was cut to {} samples, and the validation set in step.",
    "label_noise": "A share of {} of the training and validation labels was moved to a neighbouring grade.",
    "hide_class": "Grade {} was kept out of training and validation.",
    "text_prefix": "Each text began with “{}”.",
}
_POOLING = "Over the data sets, each method's differences were pooled, with each set weighted by its samples."
_CONSTANTS = {"scale": "s", "alpha": "α", "tau_poisson": "Poisson τ", "tau_binomial": "binomial τ"}


def _joined(words: Iterable[object], last: str = "and") -> str:
    texts = [f"{word:g}" if isinstance(word, float) else str(word) for word in dict.fromkeys(words)]
    return f" {last} ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def _title(method: str) -> str:
    title = method_title(method)
    return title.replace(", ", " (") + ")" * (", " in title)


def _used(info: RunInfo) -> dict[str, Any]:
    return {name: value for name, value in info.settings.items() if name not in (info.unused or ())}


def _levels(infos: Sequence[RunInfo], name: str) -> list[Any]:
    found = [_used(info).get(name) for info in infos]
    return [level for level in dict.fromkeys(found) if level is not None]


def _either(infos: Sequence[RunInfo], name: str, words: Mapping[str, str] | None = None) -> str:
    return _joined((words[level] if words else level for level in _levels(infos, name)), "or")


def _span(counts: Iterable[int]) -> str:
    low, *_, high = sorted([*counts] * 2)
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def _data(name: str, size: str, classes: Sequence[str], info: RunInfo | None) -> str:
    grades = _joined(classes) if len(classes) <= _MOST_NAMED_CLASSES else f"{classes[0]} to {classes[-1]}"
    noun = _NOUNS.get(str(info and info.kind), "samples")
    return f"The data set {name} has {size} {noun} in {len(classes)} ordered grades ({grades})."


def _ratings(panel: Panel | None, infos: Sequence[RunInfo]) -> Iterator[str]:
    if panel is None:
        return
    raters = f" by {counted(len(panel.raters), 'rater')}" * bool(panel.raters)
    if panel.agreement is not None:
        yield f"They have {panel.ratings:,} ratings{raters}, with an ordinal alpha of {panel.agreement:z.2f}."
    learned = {"all": "all of a sample's ratings", "median": "the lower median of a sample's ratings"}
    yield f"The models learned from {_either(infos, 'ratings', learned)}." * bool(_levels(infos, "ratings"))
    yield "Each sample counted once in every metric, by its mean over its ratings."


def _groups(info: RunInfo | None) -> str:
    """What the samples of a group share, or "" where the data is not known to have any."""
    if info and (column := info.data.spec.get("group")):
        return f"the same value in the column {column}"
    return "the same group" * bool(info and info.data.has_groups)


def _split(infos: Sequence[RunInfo]) -> Iterator[str]:
    data, spec = infos[0].data, infos[0].data.spec
    sizes = {part: _span(info.samples.get(part, 0) for info in infos) for part in PARTS}
    counts = (
        _joined(f"{size} {_PART_WORDS[part]}" for part, size in sizes.items() if size != "0") + " samples"
    )
    folds = _joined((info.data.spec["folds"] for info in infos if info.data.spec.get("folds")), "or")
    given = [] if folds else data.given_parts
    if folds:
        yield f"The samples were dealt into {folds} folds, stratified by grade."
        yield f"One fold tested, and a part of the rest validated, which gave {counts}."
    elif given or spec.get("split_column") or spec.get("test"):
        cut = [_PART_WORDS[part] for part in PARTS[1:] if given and part not in given]
        yield f"The data's own split was used, with {counts}."
        yield f"Each seed cut the {_joined(cut)} samples from the training set." * bool(cut)
    elif given is None:
        yield f"It was split into {counts}."
    else:
        yield f"Each seed drew its own split, stratified by grade, into {counts}."
    if groups := _groups(infos[0]):
        yield f"Samples with {groups} were kept together in every split that we drew."
    if all(info.data.copies for info in infos):
        yield f"Copies of other samples numbered {data.copy_count:,}, and no sample was scored whose copy had trained."
        yield f"That left out {counted(data.unscored, 'sample')} of the data's own test set." * bool(
            data.unscored
        )
    elif infos[0].kind:
        were_sought = all(info.data.has_groups is not None for info in infos) and not any(
            info.data.copies for info in infos
        )
        yield (
            "No sample was found to be a copy of another."
            if were_sought
            else "Copies of a sample, if there were any, could lie on both sides of a split."
        )


def _network(info: RunInfo) -> str:
    settings = info.settings
    name, stages = str(file_name(settings.get("backbone"))), settings.get("stages")
    if info.own_backbone:
        return f"our own network, {name.removesuffix('()')}"
    if name in _NETWORKS:
        return _NETWORKS[name]
    if not (settings.get("pretrained", True) or info.text):
        model = f"{name} with random weights"
    else:
        model = (
            f"{name} with the weights in {file_name(settings['weights'])}"
            if settings.get("weights")
            else f"the pretrained {name}"
        )
    if not settings.get("freeze"):
        return f"{model}, with all its layers trained"
    if settings.get("readout") == "map" and info.images:
        return f"{model}, frozen, with a small convolutional network on the map of its stage {stages}"
    read = (
        "its embedding"
        if info.text
        else f"the mean of {'each stage' if stages == 'all' else 'its last stage'}"
    )
    return f"{model}, frozen, with a multilayer perceptron on {read}"


def _model(infos: Sequence[RunInfo]) -> Iterator[str]:
    networks = list(dict.fromkeys(map(_network, infos)))
    yield f"The backbone was {'; or '.join(networks)}."
    width = f"Its hidden layers had {units} units, and the" if (units := _either(infos, "width")) else "The"
    yield f"{width} feature space had {_either(infos, 'dim')} dimensions."
    if sizes := _joined(
        (" × ".join(map(str, info.images.input_size)) for info in infos if info.images), "or"
    ):
        yield f"Images entered at {sizes} pixels, and in training were {_either(infos, 'augment', _AUGMENTATIONS)}."
    if tokens := _either(infos, "max_tokens"):
        yield f"Texts were cut after {tokens} tokens."
    if columns := _joined(code.name for info in infos for code in info.beside or ()):
        yield f"The columns {columns} were inputs too."


def _further(infos: Sequence[RunInfo]) -> Iterator[str]:
    for name, sentence in _FURTHER.items():
        default = Settings.model_fields[name].default
        levels = [info.settings.get(name, default) for info in infos if name not in (info.unused or ())]
        if changed := [level for level in levels if level != default]:
            said = sentence.format(_joined(changed, "or"))
            yield said if changed == levels else f"In some runs, {said[0].lower()}{said[1:]}"
    if column := infos[0].data.spec.get("weight_column"):
        yield f"Each sample's loss was weighted by the column {column}."


def _training(infos: Sequence[RunInfo]) -> Iterator[str]:
    optimizer = _either(infos, "optimizer", {"adamw": "AdamW", "sgd": "SGD with momentum 0.9"})
    yield (
        f"Each run trained for {_either(infos, 'epochs')} epochs with {optimizer}, in batches of about "
        f"{_either(infos, 'batch_size')}, at a peak learning rate of {_either(infos, 'lr')} with "
        f"{_either(infos, 'schedule', _SCHEDULES)}."
    )
    shares = _either(infos, "dropout")
    dropout = f", and dropout {shares}" * (shares not in ("", "0"))
    yield f"The weight decay was {_either(infos, 'weight_decay')}{dropout}."
    if factor := _either(infos, "proxy_lr_factor"):
        yield f"Proxies and thresholds learned {factor} times as fast."
    names = dict.fromkeys(name for info in infos for name in _used(info))
    constants = [
        f"{_CONSTANTS.get(name, factor_title(name))} = {_either(infos, name)}"
        for name in names
        if (name not in Settings.model_fields or name in MethodOptions.model_fields.keys() - _FURTHER.keys())
        and _levels(infos, name) not in ([], [False], ["paper"])
    ]
    yield f"The methods' constants were {_joined(constants)}." * bool(constants)


def _repeats(infos: Sequence[RunInfo]) -> str:
    seeds = sorted({info.seed for info in infos})
    folds = {info.data.spec.get("fold") for info in infos} - {None}
    over = f", on {counted(len(folds), 'fold')}" * bool(folds)
    return f"We used {'the seed' if len(seeds) == 1 else 'the seeds'} {_joined(seeds)}{over}."


def _methods(methods: Iterable[str], control: str) -> str:
    others = [_title(method) for method in dict.fromkeys(methods) if method not in (control, CONSTANT)]
    return (
        f"We compared {_joined(others)} with {_title(control)}, the control."
        if others
        else f"The method was {_title(control)}."
    )


def _epoch_rule(is_earlier: bool) -> str:
    """The rule changed together with the splits, whose mark also tells builds of one version apart."""
    if is_earlier:
        return "Each run kept the epoch with the lowest validation MAE."
    return "Each run kept the last epoch whose validation MAE was within one standard error of the lowest."


def _of_runs(name: str, runs: Sequence[Run], control: str, table: pd.DataFrame) -> Iterator[str]:
    infos = [run.info for run in runs]
    yield _data(name, _span(sum(info.samples.values()) for info in infos), infos[0].classes, infos[0])
    yield from _ratings(runs[0].tracked.panel, infos)
    yield from _split(infos)
    yield _methods((info.method for info in infos), control)
    if trained := [info for info in infos if info.kind]:
        yield from (*_model(trained), *_training(trained), *_further(trained))
    if recorded := [_title(info.method) for info in infos if not info.kind]:
        yield f"We trained {_joined(recorded)} with code of our own."
    rules = dict.fromkeys(_epoch_rule(info.data.has_groups is None) for info in trained)
    yield from (
        rules
        if len(rules) < 2
        else ["Each run's epoch was chosen by its validation MAE, by its release's rule."]
    )
    yield _repeats(infos)
    yield method_of_test(table)


def _of_comparison(report: Report, comparison: Comparison) -> Iterator[str]:
    info, infos = comparison.info, list[RunInfo]()
    for name, data in info.data.items():
        infos += (own := compared_infos(comparison, name))
        yield _data(name, f"{data.samples:,}", data.classes, first := next(iter(own), None))
        yield from _ratings(report.panel(name, comparison), own)
        yield f"Its samples with {_groups(first)} stayed in one fold." * bool(_groups(first))
    seeds = _joined(range(info.seed, info.seed + info.repeats))
    seeds = f"{'each of the seeds' if info.repeats > 1 else 'the seed'} {seeds}"
    yield f"The samples were dealt into {info.folds} folds, stratified by grade, with {seeds}."
    yield "Each fold tested in turn."
    if heedless := compared_ignoring_copies(info.fingerprints or info.data) & info.data.keys():
        yield f"In {_joined(sorted(heedless))}, copies of a sample, if there were any, could lie in different folds."
    else:
        yield "Copies of a sample stayed in one fold."
    yield _methods(info.methods, report.control_of(comparison))
    if infos:
        yield from (
            *_model(infos),
            *_further([own.model_copy(update={"settings": info.settings}) for own in infos]),
        )
    tuned = dict.fromkeys(name for text in comparison.scores.get("settings", ()) for name in json.loads(text))
    if info.trials > 1:
        of = f" of its hyperparameters ({', '.join(map(factor_title, tuned))})" * bool(tuned)
        yield f"In each fold, every method tried up to {info.trials} settings{of}."
        yield "It kept that with the lowest MAE on validation samples from outside the test fold."
    if info.inner_folds > 1:
        yield (
            f"Up to {info.inner_folds} models of each method, each validated on another part of the other folds, "
            "graded the test fold by the median of their answers."
        )
    if given := [f"{factor_title(name)} = {file_name(value)}" for name, value in info.settings.items()]:
        yield f"The networks' fixed settings were {_joined(given)}."
    if swept := [
        f"{factor_title(name)} = {file_name(value)}"
        for own in info.conditions.values()
        for name, value in own.items()
    ]:
        yield f"All of this was repeated with one change at a time: {_joined(swept)}."
    yield _epoch_rule(bool(heedless))
    yield from dict.fromkeys(method_of_test(own.table) for own in report.results(comparison))
    yield _POOLING * bool(report.pooled(comparison))


def methods_latex(report: Report) -> str:
    """One paragraph for each comparison, and for each data set of the runs."""
    runs = counted_runs(report)
    paragraphs = [list(_of_comparison(report, comparison)) for comparison in report.compared]
    paragraphs += [
        list(_of_runs(own.data, runs[own.data], own.control, own.table)) for own in report.results()
    ]
    paragraphs[-1].append(_POOLING * bool(report.pooled()))
    versions = [f"{name} {_joined(own, 'or')}" for name, own in versions_in(every_info(report)).items()]
    paragraphs[-1].append(f"The software was {_joined(versions)}." * bool(versions))
    return "\n\n".join("\n".join(map(escaped, filter(None, said))) for said in paragraphs) + "\n"
