"""What is written to the folder of examples is what is read from it."""

import numpy as np
import pytest
import yaml

from lensflow.config.known_editing import KnownFolder, UnusablePictureError
from lensflow.config.known_folder import Note, list_known
from lensflow.core.errors import ConfigError
from lensflow.core.frame import still_frame
from lensflow.sources.files.picture_file import read_picture
from lensflow.vision.snapshots import snapshot_of
from lensflow.web.visit_examples import Visit
from support.scenes import SIZE, thing

DOOR = Note(camera="door")


def grey(level):
    return np.full((90, 160, 3), level, np.uint8)


@pytest.fixture
def folder(tmp_path):
    return KnownFolder(tmp_path / "known", lambda _: None, tmp_path / "site.yaml")


def files_in(folder):
    return sorted(path.relative_to(folder.root).as_posix() for path in folder.root.rglob("*"))


@pytest.mark.parametrize("name", ["<img src=x onerror=alert(1)>", "🐈", "Dr. Zoë", "a*[b]"])
def test_a_name_is_text_in_any_spelling(folder, name):
    folder.add_picture("faces", f" {name} ", grey(1))
    folder.add_plate(name.upper().replace("Ë", "E\u0308"), "ab-12 cde")
    known = list_known(folder.root)
    assert [(each.name, each.plate) for each in known.examples] == [(name, None), (name, "AB12CDE")]
    [who] = folder.forget(name.lower())
    assert (who.name, who.plates, files_in(folder)) == (name, ("AB12CDE",), ["faces", "plates"])


@pytest.mark.parametrize("name", ["../x", "..", "", "a\\b", ".hidden", "All", "x" * 61])
def test_a_name_cannot_be_a_path(folder, tmp_path, name):
    for change in (
        lambda: folder.add_picture("objects", name, grey(1)),
        lambda: folder.add_plate(name, "AB12CDE"),
        lambda: folder.add_state(name, "open", grey(1), DOOR),
        lambda: folder.add_state("garage", name, grey(1), DOOR),
        lambda: folder.forget(name),
    ):
        with pytest.raises(ConfigError, match="cannot be a name"):
            change()
    assert not list(tmp_path.iterdir())


def test_a_refused_picture_is_not_written(tmp_path):
    def check(example):
        raise ConfigError(f"{example.path} shows 2 faces.")

    with pytest.raises(UnusablePictureError, match=r"^That picture shows 2 faces"):
        KnownFolder(tmp_path, check, None).add_picture("faces", "Anna", grey(1))
    assert not list(tmp_path.iterdir())


def test_one_picture_or_plate_cannot_have_two_names(folder):
    for _ in range(2):
        folder.add_picture("faces", "Anna", grey(1))
        folder.add_plate("Anna", "AB12CDE")
    with pytest.raises(ConfigError, match="example of 'Anna'"):
        folder.add_picture("faces", "Bob", grey(1))
    with pytest.raises(ConfigError, match="plate of 'Anna'"):
        folder.add_plate("Bob", "ab12cde")
    folder.add_plate("Anna", "XY99ZZZ")
    face, first, second = folder.listed().examples
    folder.delete(first)
    assert [each.plate for each in folder.listed().examples] == [face.plate, second.plate]


def test_a_state_with_one_picture_is_listed_with_its_fault_and_can_be_deleted(folder):
    with pytest.raises(ConfigError, match="left, top, right and bottom"):
        folder.add_state("garage", "open", grey(1), DOOR, [0.5, 0, 0.2, 1])
    first = folder.add_state("garage", "open", grey(1), DOOR, [0.1, 0.2, 0.5, 0.9])
    assert "needs at least 2" in folder.listed().faults[first.path]
    assert folder.listed().examples == (first,)
    folder.add_state("Garage", "OPEN", grey(90), DOOR)
    known = list_known(folder.root)
    assert [(e.sensor, e.name, e.box) for e in known.examples] == [
        ("garage", "open", first.box)
    ] * 2
    assert all(yaml.safe_load(p.read_text())["version"] == 1 for p in folder.root.rglob("*.yaml"))
    for example in known.examples:
        folder.delete(example)
    assert files_in(folder) == ["states", "states/door"]


@pytest.mark.parametrize(
    ("rule", "refused"),
    [("names: anna", True), ("names: all", True), ("except_names: Anna", False)],
)
def test_a_name_that_a_rule_needs_is_kept(folder, tmp_path, rule, refused):
    (tmp_path / "site.yaml").write_text(
        f"cameras: {{door: {{source: '${{UNSET}}', alerts: {{home: {{{rule}}}}}}}}}"
    )
    only = folder.add_picture("faces", "Anna", grey(1))
    if not refused:
        assert folder.forget("Anna")
        return
    for change in (lambda: folder.forget("Anna"), lambda: folder.delete(only)):
        with pytest.raises(ConfigError, match=r"'home' needs 'Anna'.*configuration"):
            change()
    assert only.path.exists()


def test_forgetting_leaves_an_album_that_was_only_linked(folder, tmp_path):
    photograph = folder.add_picture("faces", "Anna", grey(1)).path
    photograph.parent.rename(album := tmp_path / "album")
    photograph.parent.symlink_to(album)
    folder.forget("Anna")
    assert files_in(folder) == ["faces"] and (album / photograph.name).exists()


def visit(tmp_path, *things, **fields):
    """Of one event for each, in a grey scene."""
    (snapshots := tmp_path / "snapshots" / "door").mkdir(parents=True, exist_ok=True)
    events, scene = [], np.full((*SIZE[::-1], 3), 200, np.uint8)
    for each in things:
        snapshot = snapshot_of(still_frame(scene), each)
        (path := snapshots / f"{snapshot.name}.jpg").write_bytes(snapshot.jpeg())
        shown = {"snapshot": str(path), "snapshot_box": snapshot.box}
        events.append({"camera": "door", **each.to_dict(), **shown, **fields})
    return Visit(events, snapshots.parent, 0)


@pytest.mark.parametrize("y", [300, 102])  # at the top, the caption is inside the box
def test_an_object_is_cut_out_without_its_outline_or_caption(folder, tmp_path, y):
    cat = visit(tmp_path, thing(320, y, label="cat", size=(160, 100)))
    cat.name(folder, "Felix")
    cat.dismiss(folder)
    nothing, felix = list_known(folder.root).examples
    assert (felix.kind, felix.label, nothing.camera, nothing.label) == (
        "objects",
        "cat",
        "door",
        "cat",
    )
    assert nothing.box == pytest.approx((240 / 640, (y - 100) / 360, 400 / 640, y / 360))
    crop = read_picture(felix.path)[0]
    assert crop.shape[0] > 80 and crop.shape[1] > 150 and np.abs(crop - 200.0).max() < 30


def test_a_vehicle_is_named_by_its_plate(folder, tmp_path):
    visit(tmp_path, thing(320, label="car"), plate="AB12CDE").name(folder, "Anna")
    assert (folder.root / "plates/Anna.txt").read_text() == "AB12CDE\n"


def test_a_visit_says_why_it_teaches_nothing(folder, tmp_path):
    with pytest.raises(ConfigError, match="what moves is never hidden"):
        visit(tmp_path, thing(320), thing(200)).dismiss(folder)
    with pytest.raises(ConfigError, match="no snapshot"):
        visit(tmp_path, thing(320), snapshot="expired.jpg").name(folder, "Anna")
    with pytest.raises(ConfigError, match="too small"):
        visit(tmp_path, thing(320, size=(6, 12))).dismiss(folder)
    assert not folder.root.exists()
