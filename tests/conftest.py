import gc
import os
from functools import partial

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from cpl_core.cli import main
from tests.support.hub import standing_in
from tests.support.samples import FILLERS, TELLING, graded_table

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# Their libraries read these on import. No test asks a model hub, and Ray's cluster stays on loopback.
os.environ |= {
    "HF_HUB_OFFLINE": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}


def _with_room(function):
    return function()


# CPython keeps frames in chunks of 16 kB, and maps and unmaps one at every call that crosses a chunk's end. Under
# pytest's deep stack that can triple a library's time. One huge frame brings a chunk with room for all later ones.
_with_room.__code__ = _with_room.__code__.replace(co_stacksize=2**16)


def pytest_itemcollected(item):
    item.runtest = partial(_with_room, item.runtest)


def pytest_collection():
    gc.disable()


def pytest_collection_finish():
    gc.freeze()
    gc.enable()
    if "PYTEST_XDIST_WORKER" in os.environ:
        # Each worker has one core, and idle threads spin.
        threadpool_limits(1)
        os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(scope="module", autouse=True)
def loaded_libraries_stay():
    """The collector would else go through all of them again and again."""
    yield
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """No test touches the user's cache or runs."""
    os.environ.pop("CPL_READ_ONLY", None)
    os.environ["CPL_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["CPL_DATA_DIR"] = str(tmp_path_factory.mktemp("datasets"))
    os.environ["CPL_RUNS_DIR"] = str(tmp_path_factory.mktemp("runs"))


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """The folder of a tiny BERT with random weights."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    folder, words = tmp_path_factory.mktemp("encoder"), ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ","]
    words += [*FILLERS, *TELLING]
    BertTokenizer({word: place for place, word in enumerate(words)}).save_pretrained(folder)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        BertModel(BertConfig(vocab_size=len(words), max_position_embeddings=16, **sizes)).save_pretrained(
            folder
        )
    return folder


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The model hub's client asks a stand-in, which has no files yet."""
    with standing_in({}) as hub:
        for name, value in {
            "ENDPOINT": hub.address,
            "HUGGINGFACE_CO_URL_TEMPLATE": hub.address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_OFFLINE": False,
            "HF_HUB_CACHE": str(tmp_path / "downloads"),
        }.items():
            monkeypatch.setattr(f"huggingface_hub.constants.{name}", value)
        yield hub


@pytest.fixture
def table(tmp_path):
    graded_table().to_csv(tmp_path / "graded.csv", index=False)
    return tmp_path / "graded.csv"


@pytest.fixture
def cpl(capsys):
    """Runs the command in this process, checks its exit status, and returns what it printed."""

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert (stop.value.code or 0) == status, printed.err
        return printed

    return run
