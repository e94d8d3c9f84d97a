import json
import shutil

import pytest
import yaml

from lensflow.core.frame import Frame
from lensflow.core.picture import Picture
from lensflow.core.result import Result
from lensflow.events.headcount import Headcount
from lensflow.events.step import EventStep
from lensflow.steps.options import Zone
from lensflow.steps.tracking.track import TrackObjects
from lensflow.storage.open_objects import OpenObjects
from lensflow.storage.reading import stored_history
from support.media import quadrants, read_lines
from support.scenes import YARD, over_time, passer_by, play, thing
from support.servers import free_port

PLACES = {
    "zones": {"right": [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]},
    "lines": {"gate": [[0.5, 1], [0.5, 0]]},
}


@pytest.fixture
def count(command, tmp_path):
    """Runs a video, and returns the rows of the zone and of the line."""

    def run(source="yard.mp4", start_time="2026-01-05T09:00", **settings):
        camera = {"source": source, "pipeline": "motion", "start_time": start_time, **PLACES}
        site = {"state_dir": "state", "events": "e.jsonl", "cameras": {"yard": camera}}
        (tmp_path / "site.yaml").write_text(yaml.safe_dump(site | settings))
        command("run", "--config", "site.yaml", "--results", "r.jsonl").finish()
        return rows()

    def rows():
        command("history", "counts", "--config", "site.yaml", "--output", "c.json").finish()
        return json.loads((tmp_path / "c.json").read_text())

    passer_by(tmp_path / "yard.mp4", then_quiet=4)
    run.rows = rows
    return run


def test_occupancy_is_over_the_time_that_was_watched(count, tmp_path):
    zone, line = count()
    events, records = read_lines(tmp_path / "e.jsonl"), read_lines(tmp_path / "r.jsonl")
    [dwell] = [each["dwell"] for each in events if each["type"] == "zone_leave"]
    length = records[-1]["media_time"]
    assert zone["watched"] == line["watched"] == round(length, 1) and zone["peak"] == 1
    assert zone["occupancy"] == pytest.approx(dwell / length, abs=0.001)
    stamps = {each["frame"]: each["source_time"] for each in records}
    assert all(each["source_time"] == stamps[each["frame"]] for each in events)
    (tmp_path / "e.jsonl.watched").unlink()
    zone, _ = count.rows()
    assert zone["watched"] == round(events[-1]["media_time"], 1) and "peak" not in zone


def test_a_video_that_is_processed_again_replaces_its_counts(count, tmp_path):
    web = free_port()
    first = count(web=web, start_time="2026-01-04T09:00")
    shutil.copy(tmp_path / "yard.mp4", tmp_path / "copy.mp4")
    again = count("copy.mp4", web=web)
    assert again == [row | {"time": again[0]["time"]} for row in first] != first
    passer_by(tmp_path / "other.mp4")
    assert [row["count"] for row in count("other.mp4", web=web)] == [2, 2]
    with stored_history(tmp_path / "state/sites/1.sqlite") as db:
        [[totals]] = db.execute("SELECT value FROM state WHERE section = 'line_totals'")
    assert sum(json.loads(totals).values()) == 2


@pytest.mark.parametrize(
    ("stays", "counts", "dwell"),
    [
        ([(200, 3), (400, 9)], [2, 1], 2.8),
        ([(200, 3), (400, 3)], [2, 1], 2.8),  # who may only be hidden
        ([(20, 3)], [1, 0], 2.8),  # at the edge
        ([(200, 3), (222, 9)], [2, 2], 5.6),  # behind the other
    ],
)
def test_a_lost_object_soon_leaves_the_live_count_unless_another_hides_it(stays, counts, dwell):
    """Each stay has a place, and the second at which it is lost."""
    moments = over_time(7, lambda t: [thing(x) for x, until in stays if t < until])
    moments = [(seconds, YARD, found) for seconds, _, found in moments]
    whole = Zone(points=[[0, 0], [1, 0], [1, 1], [0, 1]])
    results, events = play([TrackObjects(), EventStep(zones={"all": whole})], moments)
    objects, headcount, live = OpenObjects(), Headcount(), {}
    for result in results:
        objects.update(objects.changes_for(each.to_dict() for each in result.events))
        for note in headcount.follow(result, counts=False):
            objects.lost["yard"] = note.details["lost"]
        count = live[result.frame.media_time] = objects.counts()["yard", "all", "person"]
        assert result.annotations[0].caption == f"all: {count}"
    assert [live[3.2], live[3.4]] == counts
    left = [each["dwell"] for each in events if each["type"] == "zone_leave" and each["track"] == 1]
    assert left == [pytest.approx(dwell, abs=0.21)]


def test_an_outage_is_not_watched():
    headcount, notes, picture = Headcount(), [], Picture.of(quadrants())
    for moments in ((0, 0.5, 2, 2.25), (60, 61)):
        for moment in moments:
            frame = Frame(camera="door", index=0, picture=picture, media_time=moment)
            notes += headcount.follow(Result(frame=frame), counts=True)
        notes += headcount.pause()
    assert sum(note.details["watched"] for note in notes) == 3.25
