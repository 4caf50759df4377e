"""A pretrained model whose download is refused, hangs or is cut ends in a message, and can then be resumed."""

import time

import pytest
import timm
from huggingface_hub import constants
from safetensors.torch import save

from cpl_core import DataSpec, Settings, open_run
from cpl_core.jobs.queue import Job, JobState
from cpl_core.jobs.worker import work_on
from cpl_core.settings import TrainingRequest
from tests.support.samples import reviews, save_images

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def no_waiting(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.3)
    monkeypatch.setattr(time, "sleep", lambda seconds: None)


@pytest.mark.parametrize("fault", ["refused", "hangs", "cut"])
@pytest.mark.parametrize("kind", ["images", "text"])
def test_a_failed_download_is_named_and_the_same_job_then_finishes(kind, fault, hub, encoder, tmp_path):
    if kind == "text":
        reviews().to_csv(tmp_path / "reviews.csv", index=False)
        data = DataSpec(source=str(tmp_path / "reviews.csv"), label="stars", text_column="review")
        backbone, hub.files = f"course/{fault}", {file.name: file.read_bytes() for file in encoder.iterdir()}
    else:
        data, backbone = DataSpec(source=str(save_images(tmp_path / "images"))), "test_resnet"
        hub.files = {"model.safetensors": save(timm.create_model(backbone).state_dict())}
    settings = Settings(backbone=backbone, epochs=1, snapshots=2)
    request = TrainingRequest(data=data, out=str(tmp_path), methods=("sord",), settings=settings, umap=False)

    hub.fault = fault
    work_on(failed := Job(tmp_path / "failed", JobState(request=request)))
    assert failed.status == "failed" and f"{backbone} could not be loaded" in failed.state.error
    assert "connection to huggingface.co" in failed.state.error

    hub.fault = None
    work_on(resumed := Job(tmp_path / "resumed", JobState(request=request)))
    assert resumed.status == "done", resumed.state.error
    assert open_run(tmp_path / "sord-seed0").status == "finished"
