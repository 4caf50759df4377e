"""Navigation. Each page is a file in views/."""

import sys
from pathlib import Path

import streamlit as st

HERE = Path(__file__).resolve().parent
# `streamlit run` puts this folder on the path, but not the checkout that holds cpl_core.
if (HERE.parent / "cpl_core").is_dir() and str(HERE.parent) not in sys.path:
    sys.path.append(str(HERE.parent))

from cpl_core.locations import read_only  # noqa: E402
from parts.installing import can_train, show_installing  # noqa: E402
from parts.messages import mistakes_shown  # noqa: E402

VIEWING = {"explore": "Explore", "learn": "Learn", "sandbox": "Sandbox", "results": "Results"}
# In read-only mode these are not registered, so no address reaches them.
WORKING = {"what_if": "What if?", "train": "Train", "compare": "Compare", "predict": "Predict"}

st.set_page_config("CPL Explorer", HERE / "icon.svg", layout="wide")
if read_only():
    st.set_option("client.showErrorDetails", "none")
st.logo(str(HERE / "icon.svg"))
st.html(HERE / "style.css")
pages = [
    st.Page(f"views/{name}.py", title=title, url_path=name.replace("_", "-"), default=name == "explore")
    for name, title in (VIEWING if read_only() else VIEWING | WORKING).items()
]
page = st.navigation(pages, position="top")
with mistakes_shown():
    if page.title in WORKING.values() and not can_train():
        show_installing()
    else:
        page.run()
