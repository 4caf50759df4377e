"""Navigation. Each page is a file in views/."""

import sys
from functools import partial
from pathlib import Path

import streamlit as st

HERE = Path(__file__).resolve().parent
# `streamlit run` puts this folder on the path, but not the checkout that holds cpl_core.
if (HERE.parent / "cpl_core").is_dir() and str(HERE.parent) not in sys.path:
    sys.path.append(str(HERE.parent))

from cpl_core.common.locations import read_only  # noqa: E402
from parts.common.choices import arrive  # noqa: E402
from parts.common.installing import can_train, show_installing  # noqa: E402
from parts.common.messages import mistakes_shown  # noqa: E402
from player import show_playground  # noqa: E402

PAGES = ("explore", "learn", "playground", "train", "results", "predict")
# In read-only mode these are not registered, so no address reaches them.
WORKING = ("train", "predict")

st.set_page_config("CPL Explorer", HERE / "icon.svg", layout="wide")
if read_only():
    st.set_option("client.showErrorDetails", "none")
st.logo(str(HERE / "icon.svg"))
st.html(HERE / "style.css")
pages = [
    st.Page(f"views/{name}.py", title=name.capitalize(), url_path=name, default=name == "explore")
    for name in PAGES
    if not (read_only() and name in WORKING)
]
# The addresses of the two pages whose job the playground does.
pages += [
    st.Page(partial(show_playground, name), title="Playground", url_path=name, visibility="hidden")
    for name in ("sandbox", "what-if")
]
if not read_only():
    pages.append(st.Page("views/train.py", title="Train", url_path="compare", visibility="hidden"))
page = st.navigation(pages, position="top")
# The static site's links, ?step=NAME and ?page=NAME. The browser follows them, since only it knows what stands after #.
linked = st.query_params.get("page", "learn" if "step" in st.query_params else "")
if (
    linked
    and not page.url_path
    and "page" not in st.session_state
    and linked in (own.url_path for own in pages)
):
    forward = f"location.replace('{linked}' + location.search + location.hash)"
    st.html(f"<script>{forward}</script>", unsafe_allow_javascript=True)
    st.stop()
arrive(page.title.lower(), page.url_path)
with mistakes_shown():
    if page.title.lower() in WORKING and not can_train():
        show_installing()
    else:
        page.run()
