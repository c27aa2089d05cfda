import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

# Before NumPy and PyTorch load: parallel test workers would otherwise fight over the cores.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_NUM_THREADS"] = "1"
os.environ.setdefault("BEARINGDX_DEVICE", "cpu")
os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "HF_HUB_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1"}
# Keeps Ray on 127.0.0.1. It is read once, by whichever test imports Ray first.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"

import pytest
from hypothesis import settings
from rig import write_rig

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real():
    if not os.environ.get("BEARINGDX_DATA"):
        pytest.skip("needs real recordings; set BEARINGDX_DATA")
    return Path(os.environ["BEARINGDX_DATA"])


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    """Three simulated bearings for each of three labels."""
    return write_rig(tmp_path_factory.mktemp("rig"))


@pytest.fixture(scope="session")
def model_file(manifest, tmp_path_factory):
    import bearingdx

    path = tmp_path_factory.mktemp("model") / "compact.safetensors"
    bearingdx.train(manifest, out=path, epochs=2, window=1024, batch_size=32)
    return path


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    from bearingdx.cli import run

    def call(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        return Ran(status, *capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    return call


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic", "--disable-gpu"])
        yield browser
        browser.close()


def _watched_page(browser, **device):
    """A script error, a dialog or a request beyond this machine fails the test."""
    problems = []

    def guard(route):
        if route.request.url.startswith(("file:", "blob:", "http://127.0.0.1:")):
            return route.continue_()
        problems.append(route.request.url)
        return route.abort()

    page = browser.new_page(**device)
    page.context.route("**/*", guard)
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    yield page
    page.close()
    assert not problems


@pytest.fixture
def page(browser):
    yield from _watched_page(browser, viewport={"width": 1200, "height": 900})


@pytest.fixture
def phone(browser):
    yield from _watched_page(browser, viewport={"width": 390, "height": 750}, is_mobile=True, has_touch=True)
