"""Navigation. Each page is a file in views/."""

import sys
from functools import partial
from pathlib import Path

import streamlit as st

HERE = Path(__file__).resolve().parent
# `streamlit run` puts this folder on the path, but not the checkout that holds cpl_core.
if (HERE.parent / "cpl_core").is_dir() and str(HERE.parent) not in sys.path:
    sys.path.append(str(HERE.parent))

from cpl_core.locations import read_only  # noqa: E402
from parts.installing import can_train, show_installing  # noqa: E402
from parts.messages import mistakes_shown  # noqa: E402
from player import show_playground  # noqa: E402

VIEWING = {"explore": "Explore", "learn": "Learn", "playground": "Playground", "results": "Results"}
# In read-only mode these are not registered, so no address reaches them.
WORKING = {"train": "Train", "compare": "Compare", "predict": "Predict"}

st.set_page_config("CPL Explorer", HERE / "icon.svg", layout="wide")
if read_only():
    st.set_option("client.showErrorDetails", "none")
st.logo(str(HERE / "icon.svg"))
st.html(HERE / "style.css")
pages = [
    st.Page(f"views/{name}.py", title=title, url_path=name, default=name == "explore")
    for name, title in (VIEWING if read_only() else VIEWING | WORKING).items()
]
# The addresses of the two pages whose job the playground does.
pages += [
    st.Page(partial(show_playground, name), title="Playground", url_path=name, visibility="hidden")
    for name in ("sandbox", "what-if")
]
page = st.navigation(pages, position="top")
with mistakes_shown():
    if page.title in WORKING.values() and not can_train():
        show_installing()
    else:
        page.run()
