"""The whole player as one HTML file."""

import base64
import gzip
import html
from collections.abc import Sequence

from cpl_core.exports.contents import columns_note
from cpl_core.viewer.assets import asset
from cpl_core.viewer.scene import pack_scene
from cpl_core.viewer.views import RunView

# The browser itself then refuses any request.
_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"


def html_bytes(views: Sequence[RunView], view: str = "linear", state: str = "") -> bytes:
    """It opens in `state`, the text after # in the app's address."""
    scene = pack_scene(views, {"key": "page", "initial": {"view": view}, "start": state})
    title = html.escape(", ".join(dict.fromkeys(view.run.info.data.name for view in views)))
    held = columns_note([block for view in views for block in view.samples if block.texts.ids])
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<link rel="icon" href="data:,">
<title>{title} · CPL Explorer</title>
<style>{asset("page.css")}</style>
<header><h1>{title}</h1><span title="{html.escape(held)}">CPL Explorer · {html.escape(held)}</span></header>
<main></main>
<script id="scene" type="text/plain">{base64.b64encode(gzip.compress(scene, 6, mtime=0)).decode()}</script>
<script type="module">{asset("page.js")}</script>
<script type="module">{asset("plotly.js")}</script>
</html>
""".encode()
