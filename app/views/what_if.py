"""Change one thing about the generated problem, and watch the new run beside the original."""

import hashlib
import time
from pathlib import Path
from typing import Any

import streamlit as st

from cpl_core.data.builtin.spiral import DEFAULT_CLASSES, DEFAULT_NOISE
from cpl_core.jobs.queue import Queue
from cpl_core.locations import runs_folder
from cpl_core.methods.catalog import PROXY_METHODS, method_title
from cpl_core.runs import schema
from cpl_core.settings import DataSpec, Settings, TrainingRequest
from parts.library import demo
from parts.live import is_pending, keep_fresh, show_progress, started_views
from player import show_player

_FIRST_FRAME_PATIENCE = 3
_MOST_TRIES = 3


def held(key: str) -> dict[str, Any]:
    """A control keeps its value while the user is on another page."""
    return {"key": f"what-if {key}", "persist_state": "session"}


def request_for(method: str, settings: Settings, knobs: dict[str, Any]) -> TrainingRequest:
    changes = {"alpha": knobs["α"], f"tau_{method.split('-')[1]}": knobs["τ"]} if "α" in knobs else {}
    folder = hashlib.sha256(repr((knobs, settings)).encode()).hexdigest()[:8]
    return TrainingRequest(
        data=DataSpec(source="spiral", n_classes=knobs["K"], noise=knobs["noise"]),
        out=str(runs_folder() / "what-if" / folder),
        methods=(method,),
        seeds=(knobs["seed"],),
        settings=settings.model_copy(update=changes),
        device="cpu",
        umap=False,
    )


queue = Queue(runs_folder(), "quick")
queue.wake()
with st.container(key="controls", horizontal=True, vertical_alignment="bottom", gap="medium"):
    default = PROXY_METHODS.index("soft-binomial-euclidean")
    method = st.selectbox(
        "Method, on the spiral", PROXY_METHODS, default, format_func=method_title, width=230, **held("method")
    )
    shipped, soft = demo("spiral", method), method.startswith("soft")
    settings = Settings(**shipped.info.settings)
    tau = settings.tau_poisson if "poisson" in method else settings.tau_binomial
    usual = ({"α": settings.alpha, "τ": tau} if soft else {}) | {
        "K": DEFAULT_CLASSES,
        "noise": DEFAULT_NOISE,
        "seed": 0,
    }
    knobs = {
        "α": st.slider("α, unimodal weight", 0.0, 12.0, settings.alpha, 0.5, disabled=not soft, **held("α")),
        "τ": st.slider("τ, target width", 0.02, 1.0, tau, 0.01, disabled=not soft, **held(f"τ from {tau}")),
        "K": st.slider("K, classes", 2, 20, DEFAULT_CLASSES, **held("K")),
        "noise": st.slider("Noise", 0.0, 1.0, DEFAULT_NOISE, 0.02, **held("noise")),
        "seed": st.number_input("Seed", 0, 9999, 0, width=80, **held("seed")),
    }
    knobs = {name: knobs[name] for name in usual}
    # By folder, the knobs of the original and of the last tries. One whose run was deleted is forgotten.
    tries: dict[Path, dict[str, Any]] = st.session_state.setdefault(
        f"tries of {method}", {shipped.path: usual}
    )
    coming = [job.state.request for job in queue.jobs() if job.pending]
    folders = {Path(request.out) for request in coming if isinstance(request, TrainingRequest)}
    for path in [path for path in tries if not path.exists() and path.parent not in folders]:
        del tries[path]
    # Never disabled: a number that is being typed arrives only with the click.
    clicked = st.button("Train it", type="primary")
    if clicked and knobs in tries.values():
        st.toast("That one is already playing. Change something first.")
    elif clicked:
        request = request_for(method, settings, knobs)
        tries[newest := request.run_path(method, request.seeds[0])] = knobs
        for path in list(tries)[1:-_MOST_TRIES]:
            del tries[path]
        st.session_state["what-if job"] = queue.submit(request).path.name
        deadline = time.monotonic() + _FIRST_FRAME_PATIENCE
        while not (newest / schema.snapshot_name(1)).exists() and time.monotonic() < deadline:
            time.sleep(0.03)

job_name = st.session_state.get("what-if job")


def draw() -> None:
    job, views = queue.find(job_name), started_views(list(tries))
    with st.container():
        if job and (job.status == "failed" or len(views) < len(tries)):
            show_progress(job)
    differing = [name for name in usual if len({values[name] for values in tries.values()}) > 1] or list(
        usual
    )
    notes = {
        path: ", ".join(f"{name} = {values[name]:g}" for name in differing) for path, values in tries.items()
    }
    panels = [{"note": notes[view.run.path]} for view in views]
    if views:
        show_player(
            views, f"what-if {[view.run.path for view in views]}", panels, initial={"playing": len(views) > 1}
        )


keep_fresh(draw, lambda: is_pending(queue, job_name), seconds=1)
