"""A run's whole model in ONNX: preparing the input, any frozen backbone, the network and the head."""

import json
import logging
import warnings
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import Tensor, nn

from cpl_core.common.errors import UserError, first_line
from cpl_core.grading.loading import load_classifier
from cpl_core.grading.plugins import Plugins, settings_of
from cpl_core.grading.preprocessing import Preprocessing, of_columns, preprocessing_of
from cpl_core.grading.stored_run import as_run, require_model
from cpl_core.runs.calibration import read_calibration
from cpl_core.runs.files import replacing
from cpl_core.runs.reader import Run
from cpl_core.training.inputs.beside import paired
from cpl_core.training.model import Classifier
from cpl_core.watching import WARNING, Watcher


class _Whole(nn.Module):
    """`beside` prepares any columns beside the text or the images. They are the last input."""

    def __init__(
        self, front: Preprocessing, beside: Preprocessing | None, model: Classifier, sharpness: float | None
    ) -> None:
        super().__init__()
        self.prepare, self.frozen = front.prepare, front.frozen
        self.prepare_columns = beside and beside.prepare
        self.model, self.sharpness = model, sharpness

    def forward(self, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        columns = self.prepare_columns(inputs[-1]) if self.prepare_columns else None
        prepared = self.prepare(*(inputs if columns is None else inputs[:-1]))
        batch = paired(self.frozen(prepared) if self.frozen else prepared, columns)
        p, predicted, _ = self.model.grade(batch)
        if self.sharpness is None:
            return p, predicted
        return p, predicted, (self.sharpness * p.clamp_min(torch.finfo(p.dtype).tiny).log()).softmax(dim=1)


def export_onnx(
    run: str | Path | Run, file: str | Path, *, plugin: Plugins = (), watcher: Watcher = WARNING
) -> dict[str, str]:
    """Write a run's whole model as ONNX.

    Args:
        run: A finished run, or its folder.
        file: The file to write. Weights of over 1.5 GB go into a second beside it, whose name adds `.data`.
        plugin: The run's own classes and functions, or the files that hold them.
        watcher: It hears the notes.

    Returns:
        The file's metadata, which says how to prepare the input.

    Example:
        export_onnx("runs/wine/hard-linear-seed0", "wine.onnx")
    """
    if (file := Path(file).expanduser()).is_dir():
        raise UserError(f"{file} is a folder. Name the file to write, such as {file / 'model.onnx'}.")
    run = as_run(run)
    require_model(run)
    if not (find_spec("onnx") and find_spec("onnxscript")):
        raise UserError('ONNX needs the onnx extra. In the clone, run: pip install ".[onnx]"')
    calibration, batch = read_calibration(run.path), torch.export.Dim("batch")
    with torch.random.fork_rng(devices=[]), warnings.catch_warnings(action="ignore"):
        front = preprocessing_of(run.info, settings := settings_of(run, plugin))
        beside = of_columns(run.info, settings) if run.info.beside else None
        model = load_classifier(run, front.feed, plugin, watcher).to(memory_format=torch.contiguous_format)
        model.prepare_for_export()
        whole = _Whole(front, beside, model, calibration.sharpness if calibration else None).eval()
        axes = {0: batch} | ({1: torch.export.Dim.DYNAMIC} if front.has_any_length else {})
        examples = front.examples | (beside.examples if beside else {})
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)
        try:
            program = torch.onnx.export(
                whole,
                (tuple(examples.values()),),
                input_names=list(examples),
                output_names=["probabilities", "prediction", *(["calibrated"] if calibration else [])],
                dynamic_shapes=(tuple(axes if name in front.examples else {0: batch} for name in examples),),
                dynamo=True,
                verbose=False,
            )
        except torch.onnx.OnnxExporterError as error:
            cause = error.__cause__ if isinstance(error.__cause__, Exception) else error
            raise UserError(f"PyTorch cannot write this model as ONNX: {first_line(cause)}") from error
    assert program is not None
    described = {"classes": run.info.classes} | front.about | (beside.about if beside else {})
    about = {name: json.dumps(value) for name, value in described.items()}
    program.model.metadata_props.update(about)
    for node in program.model.graph.all_nodes():
        # They hold stack traces, with the paths of the machine that exported.
        node.metadata_props.clear()
    if weights := _save(program, file):
        note = f"The model is too large for one file, so its weights are in {weights}. Keep the two together."
        watcher.note(note)
    return about


def _save(program: torch.onnx.ONNXProgram, file: Path) -> Path | None:
    """Returns the second file, if the weights need one. The model names it, so both are made under their own names."""
    weights = file.with_name(f"{file.name}.data")
    with replacing(file) as model, TemporaryDirectory(prefix=".tmp-", dir=file.parent) as scratch:
        program.save(Path(scratch, file.name))
        Path(scratch, file.name).replace(model)
        if not (written := Path(scratch, weights.name)).exists():
            return None
        with replacing(weights) as temporary:
            written.replace(temporary)
        return weights
