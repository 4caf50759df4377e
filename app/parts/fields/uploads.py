"""Uploaded files, stored under the runs folder so that a worker can read them, also after a restart."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Literal

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from cpl_core.common.errors import UserError
from cpl_core.common.locations import runs_folder
from cpl_core.data.tables.files import TABLE_SUFFIXES
from cpl_core.jobs.queue import require_writable
from cpl_core.jobs.tidying import UPLOADS, remove_unused_uploads
from cpl_core.runs.files import write_bytes
from parts.common.forms import keeper, recalled, widget_key
from parts.common.messages import as_text
from parts.fields.paths import path_of

DATA_SUFFIXES = [*TABLE_SUFFIXES, ".npz"]


def _relative_path(name: str) -> Path:
    # Read as Windows would, which knows both separators and drives.
    path = PureWindowsPath(name)
    if path.anchor or ".." in path.parts or not path.name:
        raise UserError(f"The file name {name!r} points outside its folder. Rename the file.")
    return Path(*path.parts)


def store_files(files: Mapping[str, bytes]) -> Path:
    """Returns the one file or folder that holds them all. The same content always gets the same place."""
    require_writable()
    paths, digest = {name: _relative_path(name) for name in sorted(files)}, hashlib.sha256()
    for name in paths:
        digest.update(name.encode() + hashlib.sha256(files[name]).digest())
    remove_unused_uploads(runs_folder())
    folder = runs_folder() / UPLOADS / digest.hexdigest()[:12]
    for name, path in paths.items():
        if not (folder / path).exists():
            write_bytes(folder / path, files[name])
    tops = {path.parts[0] for path in paths.values()}
    return folder / tops.pop() if len(tops) == 1 else folder


def _named_apart(files: Sequence[UploadedFile]) -> dict[str, bytes]:
    """Files from different folders can share a name, and some disks ignore letter case."""
    named, taken = {}, set()
    for file in files:
        stem, suffix = os.path.splitext(file.name)  # noqa: PTH122
        names = (file.name if number == 1 else f"{stem} ({number}){suffix}" for number in count(1))
        name = next(name for name in names if name.casefold() not in taken)
        named[name] = file.getvalue()
        taken.add(name.casefold())
    return named


def upload(
    label: str, suffixes: Sequence[str] | None, several: bool | Literal["directory"] = False
) -> Path | None:
    """Where the upload is stored. The field is emptied at once, so that the next upload takes this one's place."""
    state, keep = st.session_state, keeper(label)
    key = f"{widget_key(label)} {state.setdefault('uploads', 0)}"
    chosen = st.file_uploader(label, suffixes, accept_multiple_files=several, key=key)
    if files := [chosen] if isinstance(chosen, UploadedFile) else chosen:
        with st.spinner("Storing the upload"):
            keep(str(store_files(_named_apart(files))))
        state["uploads"] += 1
        st.rerun()
    if not (path := path_of(recalled(label) or "")):
        return None
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"Using **{as_text(upload_name(path))}**", width="content")
        st.button("Remove", f"remove {key}", on_click=keep, args=(None,), type="tertiary")
    if not path.exists():
        raise UserError(f"{upload_name(path)} has been deleted. Upload it again under “{label}”.")
    return path


def upload_name(path: Path) -> str:
    """Several files lie in a folder that is named by their content."""
    return "the uploaded files" if path.parent.name == UPLOADS else path.name
