import pytest
import yaml

from lensflow.config.known_editing import KnownFolder
from lensflow.config.known_folder import list_known
from lensflow.config.resolve import resolve
from lensflow.config.spec import Request
from lensflow.core.errors import ConfigError


def folder_with(root, files):
    for name, content in files.items():
        (root / "known" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "known" / name).write_bytes(content)
    return root / "known"


def test_a_folder_as_people_and_their_systems_leave_it(tmp_path):
    clutter = (".DS_Store", "faces/Ben/._1.jpg", "faces/Ben/Thumbs.db", "faces/@eaDir/1.jpg")
    files = dict.fromkeys((*clutter, "faces/Ben/1.JPG", "faces/Zoe\u0308/a.heic"), b"")
    files["plates/our car.txt"] = "ab12 cde\r\n\r\nM-ÜX 123\r\n".encode("utf-16")
    known = list_known(folder_with(tmp_path, files))
    assert known.faults == {}
    assert [(each.name, each.plate) for each in known.examples] == [
        ("Ben", None),
        ("Zoë", None),
        ("our car", "AB12CDE"),
        ("our car", "MUX123"),
    ]


@pytest.mark.parametrize(
    ("files", "fault"),
    [
        ({"faces/anna.jpg": b""}, "Move it into"),
        ({"face/Anna/1.jpg": b""}, "Did you mean 'faces'"),
        ({"faces/all/1.jpg": b""}, "cannot be a name"),
        ({"plates/van.txt": b"AB"}, "is no plate"),
        ({"states/yard/gate/open/1.jpg": b""}, "needs at least 2 pictures, and has 1"),
        ({"states/yard/gate/area.yaml": b"box: [0, 0, 640, 360]"}, "fractions of the frame"),
        ({"objects/cat/1.jpg": b"", "objects/cat/1.jpg.yaml": b"version: 2"}, "version"),
    ],
)
def test_what_is_not_used_is_explained(tmp_path, files, fault):
    known = list_known(folder_with(tmp_path, files))
    [message] = known.faults.values()
    assert fault in message and not known.examples


def camera_of(tmp_path, **keys):
    camera = {"source": "rtsp://127.0.0.1/a", "pipeline": "objects", **keys}
    (tmp_path / "site.yaml").write_text(yaml.safe_dump({"cameras": {"yard": camera}}))
    return resolve(Request(config=tmp_path / "site.yaml")).cameras["yard"]


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({}, True),
        ({"pipeline": ["objects", "blur-background"]}, True),
        ({"recognise": False}, False),
        ({"pipeline": "hide-faces"}, False),
        ({"pipeline": "none"}, False),
    ],
)
def test_faces_are_named_only_once_someone_is_known_and_never_where_they_are_hidden(
    tmp_path, keys, named
):
    def steps():
        return [step.name for step in camera_of(tmp_path, **keys).pipeline.steps]

    assert "name-faces" not in steps()
    folder_with(tmp_path, {"faces/Anna/1.jpg": b""})
    assert ("name-faces" in steps()) == named
    if named:
        later = {"events", "blur-background"}.intersection(steps())
        assert steps().index("name-faces") < min(map(steps().index, later))


def test_a_rule_that_names_nobody_known(tmp_path):
    with pytest.raises(ConfigError, match=r"nobody who is known: 'all'. Put photographs in"):
        camera_of(tmp_path, alerts={"home": {"names": "all"}})
    folder_with(tmp_path, {"faces/Anna/1.jpg": b""})
    with pytest.raises(ConfigError, match=r"nobody who is known: 'Ana'. Choose from: Anna"):
        camera_of(tmp_path, alerts={"home": {"names": "Ana"}})
    [warning] = camera_of(tmp_path, alerts={"home": {"except_names": "Ana"}}).pipeline.warnings
    assert "'Ana'" in warning
    assert not camera_of(tmp_path, alerts={"home": {"names": "anna"}}).pipeline.warnings


def test_no_picture_is_deleted_without_which_the_site_would_not_start(tmp_path):
    names = "open/1", "open/2", "open/3", "shut/1", "shut/2"
    root = folder_with(tmp_path, {f"states/yard/gate/{name}.jpg": b"" for name in names})
    camera_of(tmp_path, alerts={"left open": {"answers": {"gate": "open"}}})
    folder = KnownFolder(root, lambda _: None, tmp_path / "site.yaml")
    first, second, _, *shut = folder.listed().examples
    for example in (first, *shut):
        folder.delete(example)
    with pytest.raises(ConfigError, match="The alert 'left open' needs 'open'"):
        folder.delete(second)
    assert len(list_known(root).examples) == 2
