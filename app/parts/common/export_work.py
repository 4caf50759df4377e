"""Bounds on what exports cost the server, which all visitors share."""

import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import streamlit as st

from cpl_core.analysis.reports.report import Report
from cpl_core.common.errors import UserError
from cpl_core.common.locations import read_only
from cpl_core.exports.formats import ExportOptions, export_bytes, report_bytes
from cpl_core.runs.reader import Run
from cpl_core.watching import Watcher

# Nothing waits for these: a queue would outlast the visitors who filled it.
_CLIP_TURN = threading.Lock()
_FILE_TURNS = threading.BoundedSemaphore(4)
# A class tends to ask for the same clip.
_KEPT_CLIPS = 8
_clips: OrderedDict[str, bytes] = OrderedDict()


@contextmanager
def _turn() -> Iterator[None]:
    if not _FILE_TURNS.acquire(blocking=False):
        raise UserError("The server is busy with other exports. Try again in a moment.")
    try:
        yield
    finally:
        _FILE_TURNS.release()


@_turn()
def file_bytes(runs: Sequence[Run], kind: str, options: ExportOptions) -> bytes:
    """Any export but a clip. It takes a few seconds at most."""
    # Fresh runs, so that what is read for the export is freed with it.
    return export_bytes([Run(run.path) for run in runs], kind, options)


@_turn()
def results_bytes(report: Report, kind: str) -> bytes:
    # A read-only app reads no file outside its runs.
    if kind != "zip" or read_only():
        return report_bytes(report, kind)
    from cpl_core.grading.data_again import WholeSplits

    return report_bytes(report, kind, read_split=WholeSplits())


class _Bar(Watcher):
    """Streamlit ends a script at its next element once the visitor has left or moved on, and so ends the clip."""

    def __init__(self) -> None:
        self.bar = st.progress(0.0, "Drawing the clip")

    def progress(self, task: str, done: float, total: float) -> None:
        self.bar.progress(done / total, task)


def _clip_key(runs: Sequence[Run], kind: str, options: ExportOptions) -> str:
    return repr(([(run.path, run.title, run.info, run.progress) for run in runs], kind, options))


def drawn_clip(runs: Sequence[Run], kind: str, options: ExportOptions) -> bytes | None:
    return _clips.get(_clip_key(runs, kind, options))


def draw_clip(runs: Sequence[Run], kind: str, options: ExportOptions) -> bytes:
    if not _CLIP_TURN.acquire(blocking=False):
        raise UserError(
            "Another clip is being drawn, and the server draws one at a time. Try again in a minute."
        )
    try:
        watcher = _Bar()
        clip = _clips[_clip_key(runs, kind, options)] = export_bytes(
            [Run(run.path) for run in runs], kind, options, watcher
        )
        while len(_clips) > _KEPT_CLIPS:
            _clips.popitem(last=False)
    finally:
        _CLIP_TURN.release()
    watcher.bar.empty()
    return clip
