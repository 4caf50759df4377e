"""The built-in sets. The published ones are read from small generated trees in their publishers' layouts."""

import hashlib
import itertools
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image

from cpl_core import DataSpec, Settings, UserError
from cpl_core.data.builtin import adience, historical_color, photos, retinamnist
from cpl_core.data.sources import load_dataset
from cpl_core.experiments.study.plan import read_study
from cpl_core.training.plans import SeedPlan
from tests.support.processes import ROOT
from tests.support.samples import save_images


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Serves a file on loopback, and points a data set's module at it."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def point(module, name):
        monkeypatch.setattr(module, "URL", f"http://127.0.0.1:{server.server_port}/{name}")
        monkeypatch.setattr(module, "MD5", hashlib.md5((tmp_path / name).read_bytes()).hexdigest())

    yield point
    server.shutdown()
    server.server_close()


def planned(**fields):
    spec = DataSpec(**fields)
    return SeedPlan(load_dataset(spec), spec, Settings(), seed=0)


def save_picture(path, shade):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (8, 8), (shade, shade, shade)).save(path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "count", "classes"),
    [("spiral", 2400, 8), ("photos", 2100, 5), ("diamonds", 53940, 8), ("solar", 2624, 4)],
)
def test_the_sets_that_come_with_the_packages(name, count, classes):
    dataset = load_dataset(DataSpec(source=name))
    assert dataset.counts.sum() == count and len(dataset.classes) == classes and dataset.counts.min() > 0


def test_crops_of_different_parts_share_no_pixel():
    for (part, box), (other_part, other) in itertools.combinations(
        photos.crop_boxes((451, 300), np.random.default_rng(0)), 2
    ):
        assert part == other_part or box[2] <= other[0] or other[2] <= box[0]


@pytest.mark.slow
def test_historical_color_downloads_and_splits_210_5_50(tmp_path, publish):
    decades = [f"19{digit}0s" for digit in range(3, 8)]
    folder = save_images(tmp_path / "tree" / historical_color.DECADES, decades, count=265, size=(8, 8))
    (folder / "1930s" / ".DS_Store").write_bytes(b"stray")
    shutil.make_archive(str(tmp_path / "set"), "tar", tmp_path / "tree")
    publish(historical_color, "set.tar")
    plan = planned(source="historical-color", root=str(tmp_path / "root"))
    assert plan.dataset.classes == decades
    assert all(
        np.bincount(plan.parts[plan.dataset.labels == label]).tolist() == [210, 5, 50] for label in range(5)
    )


def test_retinamnist_keeps_its_split_and_refuses_a_wrong_checksum(tmp_path, publish):
    sizes = {"train": 10, "val": 5, "test": 6}
    arrays = {f"{part}_images": np.zeros((n, 28, 28, 3), np.uint8) for part, n in sizes.items()}
    np.savez(
        tmp_path / "set.npz",
        **arrays,
        **{f"{part}_labels": np.arange(n, dtype=np.uint8)[:, None] % 5 for part, n in sizes.items()},
    )
    publish(retinamnist, "set.npz")
    assert planned(source="retinamnist", root=str(tmp_path / "root")).info("coral").samples == sizes
    (tmp_path / "set.npz").write_bytes(b"tampered")
    with pytest.raises(UserError, match="could not be downloaded intact"):
        planned(source="retinamnist", root=str(tmp_path / "other"))
    assert not (tmp_path / "other" / "retinamnist.npz").exists()


def test_adience_drops_other_ages_and_tests_on_one_fold(tmp_path):
    with pytest.raises(UserError, match="password"):
        planned(source="adience", root=str(tmp_path))
    for fold in range(5):
        lines = ["user_id\toriginal_image\tface_id\tage\tgender"]
        for place, age in enumerate([*adience.AGES, "None", "35", "(38, 42)"]):
            face = 20 * fold + place
            lines.append(f"{fold}@N00\t{face}_o.jpg\t{face}\t{age}\tf")
            save_picture(
                tmp_path / "aligned" / f"{fold}@N00" / f"landmark_aligned_face.{face}.{face}_o.jpg", 2 * face
            )
        (tmp_path / f"fold_{fold}_data.txt").write_text("\n".join(lines))
    plan = planned(source="adience", root=str(tmp_path), fold=3)
    assert plan.dataset.counts.tolist() == [5] * 8 and "Dropped 15 of 55" in plan.dataset.samples.notes[0]
    assert ((plan.parts == 2) == plan.dataset.samples.ids.str.startswith("3@")).all()


def test_aesthetics_rounds_the_median_down_and_skips_lost_photos(tmp_path):
    votes = ["1,1,2", "2,3", "3,3,5", "4,5,5,4", "5"]
    lines = [f"{n}\t{'urban' if n < 110 else 'people'}\t{votes[n % 5]}" for n in range(120)]
    (tmp_path / "beauty-icwsm15-dataset.tsv").write_text(
        "\n".join(["#flickr_photo_id\tcategory\tbeauty_scores", *lines])
    )
    for n in range(100):
        save_picture(tmp_path / f"{n}.jpg", 2 * n)
    plan = planned(source="aesthetics", root=str(tmp_path), category="urban")
    assert plan.dataset.labels.tolist() == [0, 1, 2, 3, 4] * 20 and np.bincount(plan.parts).tolist() == [
        75,
        5,
        20,
    ]
    assert "Dropped 10 rows" in plan.dataset.samples.notes[0]
    rated = planned(source="aesthetics", root=str(tmp_path), category="urban", label="scores").dataset
    assert (
        rated.ratings.votes(5)[3].tolist() == [0, 0, 0, 2, 2] and (rated.labels == plan.dataset.labels).all()
    )


def test_adience_with_levi_and_hassners_lists_lies_in_the_data_folder_or_the_studys(tmp_path, monkeypatch):
    monkeypatch.setenv("CPL_DATA_DIR", str(tmp_path / "CPL_DATA_DIR"))
    root = tmp_path / "CPL_DATA_DIR" / "adience"
    (root / "test_fold_is_0").mkdir(parents=True)
    for place, part in enumerate(("train", "val", "test")):
        (root / "test_fold_is_0" / f"age_{part}.txt").write_text(
            "".join(f"u/{part}{age}.jpg {age}\n" for age in range(8))
        )
        for age in range(8):
            save_picture(root / "aligned" / "u" / f"{part}{age}.jpg", 80 * place + 9 * age)
    plan = planned(source="adience")
    assert np.bincount(plan.parts).tolist() == [8, 8, 8]
    for folder in (tmp_path / "CPL_DATA_DIR", tmp_path / "CPL_DATA_DIR" / "adience"):
        study = read_study(ROOT / "studies" / "paper" / "adience.toml", folder)
        assert study.data.root == str(tmp_path / "CPL_DATA_DIR" / "adience")
