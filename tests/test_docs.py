"""The demo, and the examples in the docs, which build on it."""

import doctest
import inspect
import re
import runpy
import shlex
import sys
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

import pytest
from rig import KNOWN, record, write_wav

import bearingdx
from bearingdx.cli import app
from bearingdx.models import backbones, registry

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_demo_offline_and_then_every_example(cli, monkeypatch):
    def offline(*arguments):
        raise backbones.WeightsUnavailableError

    monkeypatch.setattr("bearingdx.training.fitting.imagenet_weights", offline)
    monkeypatch.setattr(registry, "_REGISTRY", dict(registry._REGISTRY))
    demo = cli("demo")
    assert demo.status == 0 and "simulated" in demo.out and "training from scratch" in demo.out
    assert "outer_race.csv [acceleration]: outer_race" in demo.out
    assert "simulated" in Path("bearingdx-demo/report.html").read_text()
    assert "on simulated recordings" in Path("bearingdx-demo/training.html").read_text()

    def run_line(line):
        program, *arguments = shlex.split(line)
        if program == "export":
            return monkeypatch.setenv(*arguments[0].split("="))
        with ExitStack() as stack:
            if "<" in arguments:
                monkeypatch.setattr(sys, "stdin", stack.enter_context(Path(arguments[-1]).open()))
                arguments = arguments[:-2]
            ran = cli(*arguments)
        assert (program, ran.status) == ("bearingdx", 0) and ran.out, (line, ran.err)
        return None

    blocks = re.findall(r"```(sh|python|csv|toml) ?(\S*)\n(.*?)```", "".join(p.read_text() for p in PAGES), re.DOTALL)
    assert len(blocks) > 15
    for language, name, code in blocks:
        if language == "sh":
            for line in code.splitlines():
                run_line(line)
        else:
            Path(name or "example.py").write_text(code)
            if not name:
                runpy.run_path("example.py")


@pytest.mark.parametrize(
    "name", ["recording", "facts", "dsp.morse", "physics.bearing", "diagnosis.single", "diagnosis.stream"]
)
def test_examples_in_docstrings(name):
    failed, tried = doctest.testmod(import_module(f"bearingdx.{name}"))
    assert tried and not failed


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text()):
        linked = path.parent / (target or path.name)
        assert linked.exists()
        if anchor:
            assert anchor in [t.lower().replace(" ", "-") for t in re.findall(r"(?m)^#+ (.*)", linked.read_text())]


def test_the_reference_names_every_command_export_and_field(cli, tmp_path):
    path = write_wav(tmp_path / "a.wav", "outer_race")
    rows = [row for name in ("inspect", "diagnose", "trend") for row in cli(name, path, *KNOWN, "--json").rows]
    rows.append(bearingdx.Stream(12_000).feed(record("healthy").samples)[0].to_dict())
    names = {*bearingdx.__all__, *(name for name in app if name[0] != "-"), *(field for row in rows for field in row)}
    assert names - set(re.findall(r"`(\w+)", (ROOT / "docs/reference.md").read_text())) == set()


@pytest.mark.parametrize("name", bearingdx.__all__)
def test_editors_can_read_every_public_signature(name):
    """An unquoted annotation that only a type checker imports would raise NameError here."""
    export = getattr(bearingdx, name)
    methods = inspect.getmembers(export, inspect.isfunction) if inspect.isclass(export) else [(name, export)]
    for method, function in methods:
        if inspect.isfunction(function) and (method == "__init__" or not method.startswith("_")):
            assert isinstance(inspect.signature(function), inspect.Signature)


def test_every_architecture_is_described():
    text = (ROOT / "docs/architectures.md").read_text()
    assert [name for name in registry.architectures() if f"| `{name}` |" not in text] == []
