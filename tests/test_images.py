import tracemalloc

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from cpl_core import DataSpec, UserError, train
from cpl_core.data.images import files as images
from cpl_core.data.sources import load_dataset
from tests.support.samples import dataset_of, save_images

GREY = Image.new("L", (8, 8), 120)
KINDS = {
    "grey.PNG": GREY,
    "rgba.png": GREY.convert("RGBA"),
    "palette.gif": GREY.convert("RGB").quantize(),
    "cmyk.JPG": GREY.convert("CMYK"),
    "sixteen.tif": Image.fromarray(np.full((8, 8), 120 * 257, np.uint16)),
    "葉 ñ.webp": GREY.convert("RGB").resize((300, 7)),
}


@pytest.mark.parametrize("name", KINDS)
def test_every_kind_of_image_gives_the_same_pixels(name, tmp_path):
    KINDS[name].save(tmp_path / name)
    files, _ = images.ImageFiles.scan([tmp_path / name], [])
    np.testing.assert_allclose(files.pixels(0, (4, 4)), np.full((4, 4, 3), 120), atol=2)


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.repeat([[255] * 16 + [0] * 16], 16, axis=0).astype(np.uint8)).save(
        tmp_path / "a.jpg", exif=exif
    )
    files, _ = images.ImageFiles.scan([tmp_path / "a.jpg"], [])
    pixels = files.pixels(0, files.size)
    assert files.size == (16, 32) and pixels[0].min() > 240 and pixels[-1].max() < 15


def test_hidden_files_are_skipped_and_unreadable_ones_are_named(tmp_path):
    save_images(tmp_path)
    for name in ("._1-0.png", "Thumbs.db", "broken.jpg"):
        (tmp_path / "1" / name).write_bytes(b"not an image")
    dataset = dataset_of(tmp_path)
    assert dataset.classes == ["1", "2", "10"] and dataset.counts.tolist() == [10, 10, 10]
    assert dataset.samples.notes[0] == "Left out 1 unreadable image: '1/broken.jpg'."


def test_split_folders_are_kept(tmp_path):
    for part, count in (("train", 4), ("Val", 2), ("test", 1)):
        save_images(tmp_path / part, count=count)
    assert np.bincount(dataset_of(tmp_path).samples.parts).tolist() == [12, 6, 3]


def test_a_table_names_images_with_or_without_extension(tmp_path):
    save_images(tmp_path / "pictures")
    names = ["1-0", "2-0.PNG", "10\\10-3.png", "absent"]
    pd.DataFrame({"file": names, "grade": [1, 2, 3, 3]}).to_csv(tmp_path / "t.csv", index=False)
    samples = load_dataset(
        DataSpec(source=str(tmp_path / "t.csv"), images=str(tmp_path / "pictures"), image_column="file")
    ).samples
    assert [path.name for path in samples.inputs.paths] == ["1-0.png", "2-0.png", "10-3.png"]
    assert "Dropped 1 row whose" in samples.notes[0] and "'absent'" in samples.notes[0]


def test_an_image_over_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(images, "MAX_PIXELS", 100)
    with pytest.raises(UserError, match="limit"):
        dataset_of(save_images(tmp_path))


@pytest.mark.slow
def test_full_size_images_are_never_all_in_memory(tmp_path):
    for index in range(60):
        (tmp_path / "data" / str(index % 2)).mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (1000, 1000), (index, 0, 0)).save(
            tmp_path / "data" / str(index % 2) / f"{index}.jpg"
        )
    options = {"methods": ["hard-linear"], "epochs": 1, "snapshots": 2, "image_size": 16, "umap": False}
    train(save_images(tmp_path / "small"), tmp_path / "warm", **options)
    tracemalloc.start()
    train(tmp_path / "data", tmp_path / "out", **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60 * 3 * 1000**2 / 6


def test_npz_of_vectors_and_of_images_with_a_split(tmp_path):
    np.savez(tmp_path / "v.npz", X=np.ones((6, 3)), y=[5, 7, 6] * 2)
    assert dataset_of(tmp_path / "v.npz").labels.tolist() == [0, 2, 1] * 2
    arrays = {f"{part}_images": np.zeros((2, 3, 8, 9)) for part in ("train", "test")}
    np.savez(tmp_path / "i.npz", **arrays, train_labels=[[0], [1]], test_labels=[[1], [0]])
    samples = dataset_of(tmp_path / "i.npz").samples
    assert samples.inputs.size == (9, 8) and samples.parts.tolist() == [0, 0, 2, 2]
    np.savez(tmp_path / "p.npz", X=np.array([{}], object), y=[1])
    with pytest.raises(UserError, match="plain arrays"):
        dataset_of(tmp_path / "p.npz")
