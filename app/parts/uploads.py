"""Uploaded files, stored under the runs folder so that a worker can read them, also after a restart."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from cpl_core.data.images import IMAGE_SUFFIXES
from cpl_core.data.table_files import TABLE_SUFFIXES
from cpl_core.errors import UserError
from cpl_core.jobs.queue import require_writable
from cpl_core.locations import runs_folder
from cpl_core.runs.files import write_bytes

DATA_SUFFIXES = [*TABLE_SUFFIXES, ".npz"]
FOLDER_SUFFIXES = [*IMAGE_SUFFIXES, *TABLE_SUFFIXES]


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
    folder = runs_folder() / ".uploads" / digest.hexdigest()[:12]
    for name, path in paths.items():
        if not (folder / path).exists():
            write_bytes(folder / path, files[name])
    tops = {path.parts[0] for path in paths.values()}
    return folder / tops.pop() if len(tops) == 1 else folder


@st.cache_resource(max_entries=8, show_spinner="Storing the upload")
def _stored(ids: tuple[str, ...], _files: Sequence[UploadedFile]) -> Path:
    return store_files({file.name: file.getvalue() for file in _files})


def stored_upload(upload: UploadedFile | Sequence[UploadedFile] | None) -> Path | None:
    files = [upload] if isinstance(upload, UploadedFile) else upload
    return _stored(tuple(file.file_id for file in files), files) if files else None


def typed_path(label: str, help: str) -> Path | None:
    # "Copy as path" on Windows adds quotes.
    text = st.text_input(label, help=help).strip().strip("\"'")
    return Path(text).expanduser().resolve() if text else None
