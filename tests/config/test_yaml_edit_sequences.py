"""Random edits of a camera, saved one after another, in files of every usual style."""

import random
import re
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import pytest

from lensflow.schema.yaml_edit import with_value
from lensflow.schema.yaml_file import parse_yaml

PATH, AT = Path("site.yaml"), ("cameras", "yard")
HEAD = "# The house\ncameras:\n  yard:   # at the back\n    source: 'a # b'   # quoted\n"
TAIL = "    # fps: 10\n\n  door: {source: 0,   fps: 2}  # front\n# The end"
NAMES = [f"name{letter}" for letter in "abcdefg"]


@dataclass(eq=False)
class Thing:
    """A zone, mask, rule or corner. Each corner has its own `x`, and each comment its own text."""

    name: str = ""
    x: str = ""
    corners: list = field(default_factory=list)
    dwell: bool = False
    above: str = ""
    beside: str = ""
    keys: tuple | None = None


class Camera:
    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), count(1000)
        names = iter(NAMES)
        self.things = {
            "zones": [self.shape(next(names)) for _ in range(3)],
            "privacy": [self.shape("") for _ in range(2)],
            "alerts": [Thing(name) for name in NAMES[5:]],
        }

    def corner(self):
        return Thing(x=f"0.{next(self.numbers)}")

    def shape(self, name):
        return Thing(name, corners=[self.corner() for _ in range(4)])

    def lines_of(self, thing, indent, code, *, above=True, beside=True):
        thing.above, thing.beside = (
            f"# note {next(self.numbers)}" if may and self.random.random() < 0.6 else ""
            for may in (above, beside)
        )
        return [indent + thing.above] * bool(thing.above) + [
            f"{indent}{code}  {thing.beside}".rstrip()
        ]

    def shape_lines(self, shape):
        head, indent = f"{shape.name}:" if shape.name else "-", " " * 6
        points = [f"[{corner.x}, 1]" for corner in shape.corners]
        style = self.random.choice(["line", "block", "flush", "flow", "aligned"])
        if style == "line":
            return self.lines_of(shape, indent, f"{head} [{', '.join(points)}]")
        deep = indent + " " * (2 if style in ("block", "flow") else len(head) + 1)
        forms = {"flow": "{},", "aligned": " {},"}
        codes = [forms.get(style, "- {}").format(point) for point in points]
        if style == "aligned":
            codes[0], codes[-1] = f"[{codes[0][1:]}", f"{codes[-1][:-1]}]"
        shares_a_line = style == "aligned" or (style == "flush" and not shape.name)
        deep = indent if style == "flush" and shape.name else deep
        lines = self.lines_of(
            shape, indent, head + " [" * (style == "flow"), beside=not shares_a_line
        )
        for index, (corner, code) in enumerate(zip(shape.corners, codes, strict=True)):
            is_first = shares_a_line and index == 0
            own = self.lines_of(corner, deep, code, above=not is_first)
            lines += [f"{lines.pop()} {own[0].strip()}"] if is_first else own
        return lines + [indent + " ]"] * (style == "flow")

    def text(self):
        lines = []
        for kind, things in self.things.items():
            lines.append(f"    {kind}:")
            for thing in things:
                rule = f"{thing.name}:" + self.random.choice([" {dwell: 1}", ""])
                if kind != "alerts":
                    lines += self.shape_lines(thing)
                else:
                    lines += self.lines_of(thing, " " * 6, rule)
                    lines += ["        dwell: 1"] * rule.endswith(":")
        return HEAD + "\n".join(lines) + "\n    live: true\n" + TAIL

    def edit(self):
        choose = self.random.choice
        things = self.things[kind := choose(["zones", "zones", "privacy", "alerts"])]
        free = choose([name for name in NAMES if name not in (t.name for t in things)] or [None])
        thing, other = choose(things or [None]), choose(things or [None])
        edits = ["add", "delete", "rename", "swap", "move", "insert", "cut", "flip", "dwell"]
        match choose(edits) if thing else "add":
            case "add" if free:
                things.append(
                    Thing(free) if kind == "alerts" else self.shape(free * (kind == "zones"))
                )
            case "delete":
                things.remove(thing)
            case "rename" if thing.name and free:
                thing.name = free
            case "swap":
                thing.name, other.name = other.name, thing.name
            case "move":
                for corner in self.random.sample(
                    thing.corners, min(len(thing.corners), choose([1, 9]))
                ):
                    corner.x = self.corner().x
            case "insert" if thing.corners:
                thing.corners.insert(self.random.randint(0, len(thing.corners)), self.corner())
            case "cut" if len(thing.corners) > 2:
                thing.corners.remove(choose(thing.corners))
            case "flip":
                thing.corners.reverse()
            case "dwell" if kind == "zones":
                thing.dwell = not thing.dwell

    def save(self):
        """The settings, and their origins."""
        settings, origins = {"source": "a # b", "live": "true"}, {}

        def place(thing, *keys):
            origins[keys], thing.keys = thing.keys, keys

        for kind, things in self.things.items():
            values = {}
            for index, thing in enumerate(things):
                place(thing, *AT, kind, thing.name or str(index))
                for number, corner in enumerate(thing.corners):
                    place(corner, *thing.keys, *["points"] * thing.dwell, str(number))
                points = [[corner.x, "1"] for corner in thing.corners]
                whole = {"points": points, "dwell": "2"} if thing.dwell else points
                values[thing.keys[-1]] = whole or {"dwell": "1"}
            if values:
                settings[kind] = list(values.values()) if kind == "privacy" else values
        return settings, origins

    def check_comments(self, text):
        """By the look of the lines alone."""
        shapes = [thing for things in self.things.values() for thing in things]
        things = shapes + [corner for shape in shapes for corner in shape.corners]
        notes = [note for thing in things for note in (thing.above, thing.beside) if note]
        assert sorted(re.findall(r"# note \d+", text)) == sorted(notes)
        for thing in things:
            x = re.escape(thing.x or (thing.corners[0].x if thing.corners else ""))
            note = r"(?:\s|# note \d+)*"
            start = rf"{thing.name}:" if thing.name else rf"(?:- )?\[{x}, 1\]"
            if thing.corners:
                start = rf"{start if thing.name else '-'}(?=(?:[\s\[{{-]|points:|# note \d+)*{x},)"
            if thing.above:
                assert re.search(rf"{thing.above}{note}\n *{start}", text), thing
            if thing.beside:
                rest = r"[\],}]* *" if thing.x else "[^\n]*"
                assert re.search(rf"{start}{rest}{thing.beside}", text), thing


@pytest.mark.parametrize("seed", range(20))
def test_comments_stay_with_their_zone_corner_and_rule_and_the_rest_stays_as_it_is(seed):
    camera, newline = Camera(seed), "\r\n" if seed % 2 else "\n"
    content = camera.text().replace("\n", newline).encode()
    camera.save()
    assert with_value(content, PATH, AT, *camera.save()) == content
    for _ in range(5):
        for _ in range(camera.random.randint(1, 6)):
            camera.edit()
        settings, origins = camera.save()
        content = with_value(content, PATH, AT, settings, origins)
        assert parse_yaml(content, PATH).data["cameras"]["yard"] == settings
        text = content.decode().replace(newline, "\n")
        assert content.count(b"\n") == content.count(newline.encode()) and "\r" not in text
        assert text.startswith(HEAD) and text.endswith(TAIL)
        camera.check_comments(text)
