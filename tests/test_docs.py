"""The manual's reference is current, its links lead somewhere, and its examples work."""

import re
import shlex
import shutil
import textwrap
from itertools import pairwise

import cv2
import pytest
import typer
import yaml

import lensflow
import write_reference
from lensflow.api.foreground import Foreground
from lensflow.cli import logs
from lensflow.cli.root import cli
from lensflow.config.recipe import load_recipe
from lensflow.config.resolve import resolve
from lensflow.config.settings import CameraSettings, ConfigFile
from lensflow.config.spec import Request
from lensflow.sinks.window import Window
from support.needs import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("models/*.md")])
# With these, a command needs a camera, a server, a screen or a user's own files.
NEEDS_MORE = re.compile(r"://| 0\b|--(edit|web|cluster|loop)|(site|door|glare)\.yaml|mine\.")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks_in(page, language):
    """Each with the name that the text before it says to save it as, if any."""
    pattern = rf"(?:[Ss]ave this as `([^`]+)`[^\n]*\n\s*)?```{language}\n(.*?)```"
    return [
        (name, textwrap.dedent(text)) for name, text in re.findall(pattern, page.read_text(), re.S)
    ]


def commands_in(page):
    lines = "".join(text for _, text in blocks_in(page, "sh")).replace("\\\n", " ").splitlines()
    parts = (part.strip() for line in lines for part in line.split(" | "))
    return [shlex.split(part, comments=True)[1:] for part in parts if part.startswith("lensflow ")]


def test_the_reference_is_what_the_code_declares():
    for path, text in write_reference.pages().items():
        assert path.read_text() == text, "Run scripts/write_reference.py"


@each_page
def test_every_link_leads_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings
            ], link


def test_the_readme_leads_to_every_page():
    linked = re.findall(r"\((docs/[^)#]+\.md)", (ROOT / "README.md").read_text())
    assert {ROOT / name for name in linked} == set(ROOT.glob("docs/**/*.md"))


def test_every_command_has_flags_that_exist():
    root, examples = typer.main.get_command(cli), [c for page in PAGES for c in commands_in(page)]
    for words in examples:
        command = root
        while hasattr(command, "commands"):
            command, words = command.commands[words[0]], words[1:]
        command.make_context("lensflow", words)  # which raises for a wrong flag
    assert len(examples) > 80


def test_every_configuration_and_recipe_is_valid(tmp_path, monkeypatch):
    texts = [
        text for page in PAGES if page.stem != "plugins" for _, text in blocks_in(page, "yaml")
    ]
    texts.append((ROOT / "configs/compose/site.yaml").read_text())
    for name, text in blocks_in(ROOT / "docs/danger-zone.md", "yaml"):  # which name each other
        (tmp_path / name).write_text(text)
    manifest = "kind: classifier\ninput: {size: 32x32}\nlabels: 2\nfiles: [{name: helmet.onnx}]\n"
    (tmp_path / "helmet.yaml").write_text(manifest)
    path, camera, valid = tmp_path / "example.yaml", {"source": "0", "pipeline": "objects"}, 0
    for text in texts:
        for name in re.findall(r"\$\{(\w+)\}", text):
            monkeypatch.setenv(name, "a-long-enough-secret")
        data = yaml.safe_load(text)
        if "steps" in data:
            path.write_text(text)
            valid += bool(load_recipe(str(path)).steps)
        elif data.keys() <= ConfigFile.model_fields.keys():
            path.write_text(
                yaml.safe_dump({"cameras": {"door": camera | {"alerts": {"any": {}}}}} | data)
            )
            valid += bool(resolve(Request(config=path)))
        elif data.keys() <= CameraSettings.model_fields.keys():
            path.write_text(yaml.safe_dump({"cameras": {"door": camera | data}}))
            valid += bool(resolve(Request(config=path)))
        else:
            assert data.keys() & {"kind", "files", "triggers"}, (
                text
            )  # a manifest, or Home Assistant's
    assert valid > 20


@pytest.fixture
def users_files(mesh_models, reference_models, frames, tmp_path):
    small = [cv2.resize(frame, (160, 90), interpolation=cv2.INTER_AREA) for frame in frames[:4]]
    lensflow.run(small, pipeline="none", output=tmp_path / "talk.mp4")
    for name in ("clip", "drive", "street", "monday"):
        shutil.copy(tmp_path / "talk.mp4", tmp_path / f"{name}.mp4")
    (tmp_path / "photos").mkdir()
    for name in ("portrait", "small", "beach", "photos/a"):
        cv2.imwrite(str(tmp_path / f"{name}.jpg"), frames[0])


@pytest.mark.parametrize(
    "name",
    [
        "quick-start",
        "pipelines",
        "effects",
        "faces",
        "upscaling",
        "outputs",
        "history",
        "face-library",
        "hands-and-pose",
    ],
)
def test_the_commands_on_files_run(users_files, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Foreground, "_take_signals", lambda _: None)  # which are pytest's here
    monkeypatch.setattr(logs, "set_up", lambda **_: None)
    page = ROOT / f"docs/{name}.md"
    for file, text in blocks_in(page, "yaml"):
        (tmp_path / (file or "unnamed.yaml")).write_text(text)
    examples = [words for words in commands_in(page) if not NEEDS_MORE.search(" ".join(words))]
    assert examples
    root = typer.main.get_command(cli)
    for words in examples:
        with root.make_context("lensflow", list(words)) as context:
            root.invoke(context)
        for flag, value in pairwise(words):
            assert flag not in ("--output", "--results", "--masks") or (tmp_path / value).exists()


def test_the_python_examples_run(users_files, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    for _, text in blocks_in(ROOT / "docs/python.md", "python"):
        exec(text, {})
    Window().close()
    assert len(capsys.readouterr().out.splitlines()) == 8 and (tmp_path / "annotated.jpg").exists()
