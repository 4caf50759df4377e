"""Folders and image files as people who grade things hold them."""

import struct
import zlib
from functools import partial
from urllib.parse import quote

import numpy as np
import pandas as pd
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydicom import Dataset

from cpl_core import UserError, predict, train
from cpl_core.data.images import finding
from cpl_core.data.images.files import ImageFiles
from cpl_core.data.images.levels import fit_levels, value_range
from tests.support.samples import dataset_of, save_images

ONE_RUN = {"methods": ["sord"], "backbone": "mlp", "epochs": 12, "snapshots": 2, "umap": False}


def shade(rank, index):
    return 0.25 + 0.25 * rank + np.random.default_rng(index).normal(0, 0.03, (8, 8))


def save_dicom(path, values, inverted=False):
    stored = Dataset()
    stored.SOPClassUID = "1.2.840.10008.5.1.4.1.1.7"
    stored.set_pixel_data(4095 - values if inverted else values, f"MONOCHROME{2 - inverted}", 12)
    stored.save_as(path, enforce_file_format=True)


def save_shades(folder, suffix, convert, ranks=range(3)):
    for rank in ranks:
        (folder / str(rank)).mkdir(parents=True)
        for index in range(12):
            path, values = folder / str(rank) / f"{index}{suffix}", convert(shade(rank, 12 * rank + index))
            save_dicom(path, values, index % 2) if suffix == ".dcm" else Image.fromarray(values).save(path)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize(
    ("suffix", "convert", "levels"),
    [
        (".png", lambda values: (values * 1023).astype(np.uint16), (0, 1023)),
        (".tif", lambda values: (values * 255).astype(np.float32), (0, 255)),
        (".dcm", lambda values: (values * 4095).astype(np.uint16), (0, 65535)),
        (
            ".tif",
            lambda values: (values * 2000 - 1000).astype(np.float32),
            pytest.approx((-680, 680), abs=60),
        ),
    ],
    ids=["10 bits", "floats", "DICOM", "negative"],
)
def test_deep_images_share_one_scale_which_is_reported_and_kept(suffix, convert, levels, tmp_path, cpl):
    folder = save_shades(tmp_path / "data", suffix, convert)
    options = ("--method", "sord", "--backbone", "mlp", "--epochs", 12, "--no-umap")
    assert "is white" in cpl("train", folder, "--out", tmp_path, *options).err
    (run,) = train(folder, tmp_path, **ONE_RUN | {"snapshots": 64})
    assert run.info.levels == levels and run.progress.measures["test"]["accuracy"] == 1
    assert np.asarray(Image.open(run.path / "thumbnails.jpg")).max() > 180
    # Fitted afresh on the darkest class alone, the scale would make it look bright.
    assert set(predict(run, folder / "0")["prediction"]) == {"0"}


def test_the_scale_comes_from_the_training_part_alone(tmp_path):
    arrays = {"train_labels": np.arange(24) % 2, "test_labels": np.arange(4) % 2}
    arrays["train_images"] = np.array([shade(n % 2, n) * 1023 for n in range(24)], np.uint16)
    np.savez(tmp_path / "d.npz", **arrays, test_images=np.full((4, 8, 8), 60_000, np.uint16))
    assert train(tmp_path / "d.npz", tmp_path, **ONE_RUN | {"epochs": 1})[0].info.levels == (0, 1023)


def test_a_hot_pixel_does_not_darken_the_set_nor_an_offset_flatten_it():
    values = np.random.default_rng(0).integers(0, 1000, (64, 64))
    assert fit_levels(np.array([value_range(np.append(values, 65535))])) == (0, 1023)
    assert fit_levels(np.array([value_range(values + 30_000)])) == pytest.approx((30_000, 31_000), abs=5)


def png_of_16_bits(path, values):
    def chunk(content):
        return (len(content) - 4).to_bytes(4) + content + zlib.crc32(content).to_bytes(4)

    head = b"IHDR" + struct.pack(">IIBBBBB", values.shape[1], len(values), 16, 2, 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    path.write_bytes(
        b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, (head, b"IDAT" + zlib.compress(rows), b"IEND")))
    )


def tiff(path, values, **options):
    tifffile.imwrite(path, values, photometric="rgb", **options)


TURNED = {"extratags": [(274, "H", 1, 6)]}
DEEP_COLOUR = {
    "plain": tiff,
    "big-endian": partial(tiff, byteorder=">"),
    "compressed": partial(tiff, compression="zlib", predictor=True, byteorder=">"),
    "tiled": partial(tiff, tile=(16, 16)),
    "opaque": lambda path, values: tiff(path, np.dstack([values, values[..., 0] | 65535]), extrasamples=[2]),
    "turned": lambda path, values: tiff(path, np.rot90(values), **TURNED),
    "planes": lambda path, values: tiff(path, values.transpose(2, 0, 1), planarconfig="separate"),
    "turned planes": lambda path, values: tiff(
        path, np.rot90(values).transpose(2, 0, 1), planarconfig="separate", compression="zlib", **TURNED
    ),
    "PNG": png_of_16_bits,
}


@pytest.mark.parametrize("white", [255, 1023, 65535])
@pytest.mark.parametrize("way", DEEP_COLOUR)
def test_colour_images_of_16_bits_are_scaled_like_grey_ones(way, white, tmp_path):
    values = np.random.default_rng(0).integers(0, white, (20, 24, 3), np.uint16)
    DEEP_COLOUR[way](path := tmp_path / "image", values)
    images = ImageFiles.scan([path], [])[0].fitted()
    assert images.levels == (0, white) and images.size == (24, 20)
    np.testing.assert_allclose(images.pixels(0, (24, 20)), values / white * 255, atol=0.51)


@pytest.mark.parametrize(
    "written",
    [
        "/data/local-files/?d=photos/{folder}/{quoted}",
        "/data/local-files/?d={folder}%5C{quoted}",
        "https://example.com/{folder}/{quoted}?Expires=1&Signature=a/b",
        "/data/upload/7/0f3a9bc2-{stored}",
    ],
)
def test_images_are_found_by_the_addresses_that_a_labelling_tool_exports(written, tmp_path):
    stored = {
        "a.png": "a.png",
        "leaf (2).png": "leaf_2.png",
        "blé 5%+.png": "blé_5.png",
        "b%20.png": "b20.png",
    }
    paths = [tmp_path / "photos" / "june" / name for name in stored]
    for number, path in enumerate([*paths, *[tmp_path / "photos" / "may" / "a.png"] * ("folder" in written)]):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (4, 4), number).save(path)
    names = [written.format(folder="june", quoted=quote(name), stored=stored[name]) for name in stored]
    pd.DataFrame({"image": names, "grade": [0, 1] * 2}).to_json(
        tmp_path / "t.json", orient="records", indent=2
    )
    dataset = dataset_of(tmp_path / "t.json", image_column="image", images=str(tmp_path / "photos"))
    assert dataset.samples.inputs.paths == paths


def test_dicom_without_the_extra_is_named_with_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr(finding, "find_spec", lambda name: None)
    (save_images(tmp_path) / "1" / "scan.dcm").write_bytes(b"")
    assert (
        "Left out 1 DICOM file: '1/scan.dcm'. DICOM needs the dicom extra"
        in dataset_of(tmp_path).samples.notes[0]
    )


def test_folders_around_and_beside_the_data(tmp_path):
    plain = dataset_of(save_images(tmp_path / "plain"))
    save_images(tmp_path / "wrapped" / "archive" / "images")
    wrapped = dataset_of(tmp_path / "wrapped")
    assert wrapped.fingerprint == plain.fingerprint and wrapped.samples.ids.equals(plain.samples.ids)
    for part in ("train/train", "val", "test", "auto_test"):
        save_images(tmp_path / "split" / "archive" / part, count=2)
    samples = dataset_of(tmp_path / "split").samples
    assert np.bincount(samples.parts).tolist() == [6, 6, 6] and set(samples.grades) == {"1", "2", "10"}
    assert (
        "6 images outside the train, val and test folders: 'archive/auto_test/1/1-0.png'" in samples.notes[0]
    )
    two = dataset_of(tmp_path / "plain", test=str(tmp_path / "split" / "archive" / "val"), missing="10")
    assert np.bincount(two.samples.parts).tolist() == [20, 0, 4] and two.classes == ["1", "2"]


def test_the_grade_can_be_in_the_files_name(tmp_path):
    for index, name in enumerate(["30_1_17.png", "4_0_2.png", "30_0_5.png", "cover.png"]):
        Image.new("L", (8, 8), index).save(tmp_path / name)
    dataset = dataset_of(tmp_path, label_pattern=r"^(\d+)_")
    assert dataset.classes == ["4", "30"] and dataset.labels.tolist() == [1, 1, 0]
    assert "does not fit --label-pattern: 'cover.png'" in dataset.samples.notes[0]
    for pattern, cause in {
        None: "--label-pattern",
        r"\d+": "brackets",
        "(": "no regular",
        "(z)": "fits no",
    }.items():
        with pytest.raises(UserError, match=cause):
            dataset_of(tmp_path, label_pattern=pattern)


@pytest.fixture
def same_names(tmp_path):
    """The test images have the names of the training images, and the opposite grades."""
    for part, flip in (("train", 0), ("test", 2)):
        (tmp_path / part).mkdir()
        table = pd.DataFrame(
            {"image": [f"img{n}" for n in range(36)], "grade": abs(flip - np.arange(36) % 3)}
        )
        table.to_csv(tmp_path / f"{part}.csv", index=False)
        for index, (name, rank) in enumerate(table.to_numpy()):
            Image.fromarray((shade(rank, 50 * flip + index) * 255).astype(np.uint8)).save(
                tmp_path / part / f"{name}.png"
            )
    return tmp_path


@pytest.mark.slow
def test_another_table_never_gets_the_training_images(same_names):
    reading = {"images": same_names / "train", "image_column": "image"}
    (run,) = train(same_names / "train.csv", same_names / "out", **reading, **ONE_RUN)
    assert predict(run, same_names / "train.csv")["prediction"].tolist()[:3] == ["0", "1", "2"]
    with pytest.raises(UserError, match="--images FOLDER"):
        predict(run, same_names / "test.csv")
    assert predict(run, same_names / "test.csv", images=same_names / "test")["prediction"].tolist()[:3] == [
        "2",
        "1",
        "0",
    ]
    reading |= {"test": same_names / "test.csv"}
    with pytest.raises(UserError, match=r"would also train.*--test-images"):
        train(same_names / "train.csv", same_names / "both", **reading, **ONE_RUN)
    (run,) = train(
        same_names / "train.csv", same_names / "both", test_images=same_names / "test", **reading, **ONE_RUN
    )
    assert run.info.samples["test"] == 36 and run.progress.measures["test"]["accuracy"] == 1


def test_lines_of_a_path_and_a_grade_are_a_table_that_names_images(same_names):
    (same_names / "list.txt").write_text("".join(f"train/img{n}.png {n % 3}\n" for n in range(36)))
    dataset = dataset_of(same_names / "list.txt")
    assert dataset.labels.tolist() == [0, 1, 2] * 12 and dataset.samples.inputs.paths[5].match(
        "train/img5.png"
    )
    assert any("36 images" in note and "'test/img0.png'" in note for note in dataset.samples.notes)


ODD_FILES = [
    "1/a.dcm",
    "1/cut.jpg",
    "2/notes.txt",
    "2/IM0001",
    "loose.png",
    "1/.hidden.png",
    "2/deep/er.png",
    "x.csv",
]


@given(st.sets(st.sampled_from(ODD_FILES)))
def test_every_file_is_either_used_or_named(tmp_path_factory, odd):
    folder = save_images(tmp_path_factory.mktemp("files"), count=2)
    for name in odd:
        (folder / name).parent.mkdir(exist_ok=True)
        Image.new("L", (4, 4)).save(folder / name) if name.endswith("png") else (folder / name).write_text(
            "x"
        )
    samples = dataset_of(folder).samples
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        name = path.relative_to(folder).as_posix()
        assert (name in set(samples.ids)) != any(f"'{name}'" in note for note in samples.notes)
