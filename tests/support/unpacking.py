"""Searching the files that the product writes, through every wrapping that it uses."""

import base64
import gzip
import io
import re
import zlib
from contextlib import suppress
from zipfile import ZipFile


def unpacked(content):
    """The bytes themselves, and all that is packed in them, at any depth."""
    yield content
    inner = []
    if content.startswith(b"\x1f\x8b"):
        inner.append(gzip.decompress(content))
    elif content.startswith(b"PK"):
        with ZipFile(io.BytesIO(content)) as archive:
            inner += map(archive.read, archive.namelist())
    elif content.startswith(b"\x93NUMPY"):
        # Its texts take four bytes a letter.
        yield content.replace(b"\0", b"")
    elif content.startswith(b"%PDF"):
        for stream in re.findall(rb"stream\r?\n(.*?)endstream", content, re.DOTALL):
            with suppress(zlib.error):
                inner.append(zlib.decompress(stream).replace(b"\0", b""))
    else:
        inner += map(base64.b64decode, re.findall(rb'type="text/plain">([^<]+)<', content))
    for part in inner:
        yield from unpacked(part)


def files_with(text, folder):
    """Of those at or below the folder, in any letter case."""
    wanted = str(text).lower().encode()
    return {
        file.relative_to(folder).as_posix()
        for file in folder.rglob("*")
        if file.is_file() and any(wanted in part.lower() for part in unpacked(file.read_bytes()))
    }
