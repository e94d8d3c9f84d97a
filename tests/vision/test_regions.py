import pytest

from lensflow.events.step import EventStep
from lensflow.steps.detection.filtering import DetectionFilter
from lensflow.steps.options import Zone
from lensflow.steps.tracking.track import TrackObjects
from lensflow.vision.regions import Polygon
from support.scenes import SIZE, over_time, play, thing


def box_to(bottom, top=0.5):
    return (0.3, top), (0.7, top), (0.7, bottom), (0.3, bottom)


def passing_close_by(**watched):
    moments = over_time(6, lambda t: [thing(50 + 90 * t, SIZE[1], size=(80, 200))])
    _, events = play([TrackObjects(), EventStep(**watched)], moments)
    return [event["type"] for event in events if event["type"] not in ("new", "update", "end")]


@pytest.mark.parametrize(
    "corners",
    [
        *(box_to(1), box_to(0.97), box_to(0.95)[::-1], box_to(0.98, top=0.88)),
        ((0.3, 0.5), (0.7, 0.5), (0.7, 0.91), (0.3, 0.99)),
        ((0.5, 0.98), (0.3, 0.96), (0.4, 0.5), (0.6, 0.5), (0.7, 0.95)),
    ],
)
def test_a_visitor_whom_the_frame_cuts_off_is_in_a_zone_that_ends_near_the_edge(corners):
    assert passing_close_by(zones={"porch": Zone(points=corners)}) == ["zone_enter", "zone_leave"]


def test_a_zone_that_ends_well_above_the_edge_is_as_drawn():
    assert passing_close_by(zones={"path": Zone(points=box_to(0.9))}) == []


def test_a_zone_grows_only_downwards():
    zone = Polygon(box_to(0.97), (100, 100))
    assert [zone.contains((x, 100)) for x in (29, 31, 69, 71)] == [False, True, True, False]


@pytest.mark.parametrize(("bottom", "events"), [(0.96, ["line_cross"]), (0.9, [])])
def test_such_a_visitor_crosses_a_line_that_ends_near_the_edge(bottom, events):
    assert passing_close_by(lines={"gate": ((0.5, 0.3), (0.5, bottom))}) == events


@pytest.mark.parametrize(("top", "kept"), [(0.5, 0), (0.9, 1)], ids=["pavement", "caption"])
def test_such_a_visitor_is_ignored_in_an_area_but_not_under_a_strip(top, kept):
    wanted = DetectionFilter((), 0, 1, [box_to(0.97, top)])
    assert len(wanted([thing(320, SIZE[1])], SIZE)) == kept
