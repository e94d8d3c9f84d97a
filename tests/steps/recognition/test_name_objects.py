import cv2
import pytest

import lensflow
from lensflow.config.known_folder import list_known
from lensflow.site.learning import Learner
from lensflow.steps.recognition.name_objects import agreed
from support.examples import grainy, teach
from support.media import write_video
from support.needs import shared

YES, PERHAPS, NO, OTHER = {"Ours": 0.03}, {"Ours": -0.1}, {}, {"Ours": -0.1, "Theirs": 0.03}


@pytest.mark.parametrize(
    ("looks", "name"),
    [
        ([YES, YES], None),
        ([NO, NO, YES, PERHAPS, YES, YES], "Ours"),
        ([YES, YES, YES, NO], "Ours"),
        ([YES, YES, YES, NO, NO], None),
        ([YES, YES, YES, OTHER, OTHER], None),
        ([{"Ours": 0.03, "Theirs": 0.02}] * 4, None),
    ],
)
def test_a_name_needs_agreeing_looks_and_is_lost_to_disagreeing_ones(looks, name):
    assert agreed(looks) == name


@pytest.fixture(scope="module")
def car_park():
    """Frames in which a white car passes, and then a silver one and a red one."""
    video = cv2.VideoCapture(str(shared("data/cctv/clips/cars-from-above.mp4")))
    return [video.read()[1] for _ in range(220)]


@pytest.mark.usefixtures("example_model")
def test_only_the_car_of_the_pictures_gets_the_name(car_park, tmp_path):
    for index in (78, 82, 86):
        teach(tmp_path / f"known/objects/Our car/{index}.jpg", grainy(car_park[index], 0, 0.85))
    clip = write_video(
        tmp_path / "park.mp4",
        [*car_park[73:92:2], *[car_park[0]] * 20, *car_park[200:220:2]],
        rate=5,
    )
    names = {}
    for result in lensflow.stream(clip, pipeline="objects", known=tmp_path / "known"):
        for each in result.objects:
            names.setdefault(each.track, []).append(each.name)
    ours, *others = names.values()
    assert (ours[:2], ours[-1]) == ([None, None], "Our car")
    assert len(others) >= 2 and not any(map(any, others))


@pytest.mark.usefixtures("example_model")
def test_a_picture_that_will_not_do_is_explained(car_park, tmp_path):
    folder, car = tmp_path / "objects/Ours", car_park[82]
    teach(folder / "good.jpg", car)
    teach(folder / "two.jpg", cv2.hconcat([car, car]))
    teach(folder / "empty.jpg", car_park[0])
    teach(folder / "tiny.jpg", car[:30, :30], label="car")
    teach(folder / "person.jpg", cv2.imread(str(shared("data/cctv/images/day-0004.jpg"))))
    known = Learner().learn(list_known(tmp_path))
    assert [(each.path.stem, each.label) for each in known.examples] == [("good", "car")]
    faults = {path.stem: fault for path, fault in known.faults.items()}
    assert "several" in faults["two"] and "No animal or vehicle" in faults["empty"]
    assert "30x30 pixels" in faults["tiny"] and "Put it in faces/Ours" in faults["person"]
