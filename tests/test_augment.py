import numpy as np
import pytest
import torch
from PIL import Image
from scipy.stats import ks_2samp
from torchvision.transforms import RandomErasing, RandomResizedCrop
from torchvision.transforms import functional as peer

from cpl_core import DataSpec, Settings
from cpl_core.data.sources import load_dataset
from cpl_core.training.inputs import augment, make_feed
from cpl_core.training.plans import SeedPlan
from cpl_core.watching import SILENT


@pytest.mark.parametrize(("width", "height"), [(600, 600), (900, 500), (200, 1400)])
def test_random_crops_are_drawn_as_torchvisions(width, height):
    torch.manual_seed(0)
    image = torch.empty(1, height, width)
    theirs = [RandomResizedCrop.get_params(image, (0.08, 1), (3 / 4, 4 / 3)) for _ in range(1500)]
    top, left, tall, wide = np.array(theirs).T
    ours = augment.random_boxes(torch.full((1500,), width / height)).numpy()
    assert ks_2samp((ours[:, 0] * width).round(), wide).pvalue > 1e-3
    assert ks_2samp((ours[:, 1] * height).round(), tall).pvalue > 1e-3
    centres = np.array([(2 * left + wide) / width - 1, (2 * top + tall) / height - 1])
    np.testing.assert_allclose(ours[:, 2:].std(axis=0), centres.std(axis=1), atol=0.03)


def test_erased_patches_are_drawn_as_torchvisions():
    torch.manual_seed(0)
    ours = augment.inside(augment.random_patches(3000, 1), 60, 60).float().mean(dim=(1, 2, 3))
    theirs = torch.stack([1 - RandomErasing(1)(torch.ones(1, 60, 60)).mean() for _ in range(750)])
    assert (ours > 0).float().mean() == pytest.approx(0.25, abs=0.03)
    assert ks_2samp(ours[ours > 0], theirs).pvalue > 1e-3


def test_colours_change_as_torchvisions():
    images = torch.rand(3, 3, 6, 6, generator=torch.manual_seed(1))
    torch.manual_seed(0)
    factors = augment.drawn("strong", torch.ones(500), (3, 6, 6))["colours"]
    assert (float(factors.min()), float(factors.max())) == pytest.approx((0.6, 1.4), abs=0.01)
    for image, ours, (bright, contrast, colour) in zip(
        images, augment.jitter_colours(images, factors[:, :3]), factors[:, :3].flatten(1).T, strict=True
    ):
        theirs = peer.adjust_saturation(
            peer.adjust_contrast(peer.adjust_brightness(image, bright), contrast), colour
        )
        torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=0)


def test_a_crop_leaves_a_circle_round_whatever_the_images_proportions(tmp_path):
    for index, (width, height) in enumerate([(240, 120)] * 5 + [(120, 240), (120, 120), (120, 160)]):
        down, across = np.ogrid[:height, :width]
        disc = np.hypot(across - (width - 1) / 2, down - (height - 1) / 2) < 30
        (tmp_path / str(index % 2)).mkdir(exist_ok=True)
        Image.fromarray(disc.astype(np.uint8) * 255).save(tmp_path / str(index % 2) / f"{index}.png")
    dataset = load_dataset(spec := DataSpec(source=str(tmp_path)))
    settings = Settings(augment="crop", image_size=56)
    feed = make_feed(
        dataset.samples.inputs, SeedPlan(dataset, spec, settings, 0).info("sord"), torch.device("cpu"), SILENT
    )
    discs = next(feed.in_order(np.arange(8))).reshape(8, 3, 56, 56)[:, 0] > 0
    # The shorter side becomes 64 pixels, of which the disc is half.
    for axis in (1, 2):
        np.testing.assert_allclose(discs.any(dim=axis).sum(dim=1), 32, atol=1)
