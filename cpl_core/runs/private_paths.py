"""Taking the folders of the user's machine out of what is handed on."""

from collections.abc import Sequence
from pathlib import PureWindowsPath
from typing import Any


def _own_parts(text: str) -> tuple[str, ...]:
    """The folders and the name of a whole path on any system. Empty for other text, such as a name on a hub."""
    # Windows' rules read both kinds of slash.
    path = PureWindowsPath(text.removeprefix("local-dir:").removeprefix("file://"))
    return path.parts[1:] if path.root else ()


def file_name(value: Any) -> Any:
    """The last part of a whole path. Any other value stays as it is."""
    return parts[-1] if isinstance(value, str) and (parts := _own_parts(value)) else value


def short_paths(texts: Sequence[str]) -> list[str]:
    """Of each whole path among them, as few last parts as keep them all apart."""
    paths = {text: parts for text in texts if (parts := _own_parts(text))}
    count = 1
    while len({parts[-count:] for parts in paths.values()}) < len(set(paths.values())):
        count += 1
    return ["/".join(paths[text][-count:]) if text in paths else text for text in texts]
