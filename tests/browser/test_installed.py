"""The product outside its checkout: from a wheel, from a git URL, and hosted with the viewer's packages alone."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import distribution
from pathlib import Path
from zipfile import ZipFile

import psutil
import pytest
from packaging.requirements import Requirement
from playwright.sync_api import expect

from tests.browser.driving import assert_plays, choose, panels
from tests.support.processes import ROOT, behind_proxy, serving, wait_until

pytestmark = [pytest.mark.install, pytest.mark.skipif(os.name == "nt", reason="needs symbolic links and sh")]
PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation"]
SLOW_PIP = """import pathlib, sys, time
while "-e" in sys.argv and not pathlib.Path(__file__).with_name("go").exists():
    time.sleep(0.1)
"""


def call(*words, **options):
    return subprocess.run(
        list(map(str, words)), check=True, stdout=subprocess.PIPE, text=True, **options
    ).stdout


def declared_packages(*files):
    """What these requirement files need, and all that those need."""
    lines = [line for name in files for line in (ROOT / name).read_text().splitlines() if line[:1].isalpha()]
    waiting, found = [Requirement(line) for line in lines], {}
    while waiting:
        wanted = waiting.pop()
        if (key := (wanted.name.lower(), *wanted.extras)) not in found:
            found[key] = distribution(wanted.name)
            for needed in map(Requirement, found[key].requires or ()):
                if not needed.marker or any(
                    needed.marker.evaluate({"extra": extra}) for extra in ("", *wanted.extras)
                ):
                    waiting.append(needed)
    return found.values()


def clean_environment(folder, *files):
    """A new environment that holds only the declared packages. They are linked, to spare a download."""
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    for package in declared_packages(*files):
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(package.locate_file(top))
    return folder / "bin", site


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    for name in ("app", "cpl_core", "scripts", "checkpoints/demo"):
        shutil.copytree(ROOT / name, folder / name)
    for file in [
        *ROOT.glob("requirements*.txt"),
        *(ROOT / name for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore")),
    ]:
        shutil.copy(file, folder)
    for words in (
        ["init"],
        ["config", "core.compression", "0"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "All"],
    ):
        call("git", *words, cwd=folder)
    return folder


def test_an_installed_package_trains_and_plays_and_is_never_written_to(clone, page, table, tmp_path):
    programs, site = clean_environment(
        tmp_path / "моя среда", "requirements-viewer.txt", "requirements-training.txt"
    )
    for source, folder in ((clone, tmp_path), (f"git+{clone.as_uri()}", tmp_path / "git")):
        call(*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, source)
    from_folder, from_git = (
        {member.filename: member.CRC for member in ZipFile(*folder.glob("*.whl")).infolist()}
        for folder in (tmp_path, tmp_path / "git")
    )
    assert from_folder == from_git
    call(*PIP, "--python", programs / "python", "install", "--no-index", "--no-deps", *tmp_path.glob("*.whl"))

    def contents():
        return {
            path: path.stat().st_mtime_ns
            for path in (site / "cpl_core").rglob("*")
            if "__pycache__" not in path.parts
        }

    before, runs = contents(), tmp_path / "新しい runs"
    own = f"{shutil.copy(ROOT / 'examples' / 'zigzag.py', tmp_path)}:Zigzag"
    brief = ["--epochs", 9, "--folds", 2, "--repeats", 1, "--trials", 1, "--inner-folds", 1, "--workers", 1]
    methods = ["--method", own, "--method", "upl-euclidean"]
    verdict = call(programs / "cpl", "compare", table, "--out", runs, *methods, *brief, cwd=tmp_path)
    assert "zigzag" in verdict and "UPL (Euclidean), the control" in verdict
    (tmp_path / "zigzag.py").unlink()
    with serving([programs / "cpl", "app", runs], tmp_path / "unused", cwd=tmp_path) as (address, server):
        for query, title in (("", "zigzag"), ("?run=demo/photos/hard-linear-seed0", "Hard-Linear")):
            page.goto(f"{address}/{query}")
            expect(panels(page).last).to_contain_text(title)
            assert_plays(page)
        assert {connection.laddr.ip for connection in psutil.Process(server).net_connections()} == {
            "127.0.0.1"
        }
    assert contents() == before


def test_the_procfile_serves_a_read_only_app_without_torch(clone, page, tmp_path):
    programs, site = clean_environment(tmp_path / "host", "requirements-viewer.txt")
    assert not any((site / name).exists() for name in ("torch", "umap", "sklearn"))
    command = (
        (ROOT / "Procfile")
        .read_text()
        .removeprefix("web:")
        .replace("streamlit run", f"{programs}/python -m streamlit run")
    )
    with serving(["sh", "-c", command], tmp_path / "runs", cwd=clone, CPL_ADDRESS="127.0.0.1") as (
        address,
        _,
    ):
        page.goto(address)
        assert_plays(page)
        expect(page.get_by_test_id("stTopNavLink")).to_have_text(
            ["Explore", "Learn", "Playground", "Results"]
        )
        page.get_by_role("button", name="Export").click()
        choose(page, "What", "Figure, PDF")
        expect(page.get_by_text("One column, 3.3 in")).to_be_visible()
        with page.expect_download() as download:
            page.get_by_role("button", name="Download", exact=True).click()
        assert download.value.path().read_bytes().startswith(b"%PDF")
        for path, text in (
            ("learn?step=8", "paired comparisons"),
            ("sandbox", "Drag the sample"),
            ("results", "On winequality-red"),
            ("train", "Page not found"),
        ):
            page.goto(f"{address}/{path}")
            expect(page.get_by_text(text).first).to_be_visible()
        with behind_proxy(address, "/course/cpl") as proxied:
            page.goto(f"{proxied}/?run=demo/spiral/hard-linear-seed0#epoch=9")
            assert_plays(page)
            page.get_by_role("link", name="Learn").click()
            page.get_by_label("Step", exact=True).select_option("proxies")
            page.wait_for_url(f"{proxied}/learn?step=proxies")
            page.get_by_role("link", name="Open this in the playground").click()
            expect(page.get_by_label("Method", exact=True).first).to_have_value("upl-euclidean")
    assert not (tmp_path / "runs").exists()


def test_the_app_opens_while_training_is_still_being_installed(clone, page, tmp_path):
    programs, site = clean_environment(tmp_path / "light", "requirements-viewer.txt")
    # In place of pip: it "installs" once the test lets it.
    (site / "imageio_ffmpeg").unlink()
    (site / "pip.py").write_text(SLOW_PIP)
    with serving([programs / "python", "scripts/start.py"], tmp_path / "runs", cwd=clone) as (address, _):
        page.goto(address)
        assert_plays(page)
        page.get_by_role("link", name="Train").click()
        expect(page.get_by_text("which is being installed now")).to_be_visible()
        (site / "go").touch()
        wait_until((tmp_path / "light" / "installed").exists)
    call(
        programs / "python",
        "-m",
        "cpl_core",
        "site",
        "checkpoints/demo/photos",
        "--out",
        tmp_path / "www",
        cwd=clone,
    )
    assert (tmp_path / "www" / "index.html").exists()
