import signal

import pytest
import yaml

from support.media import read_lines, write_video
from support.networks import fixed_detector
from support.scenes import showing
from support.tunables import EVERY_FRAME

EVERYWHERE = [[0, 0], [1, 0], [1, 1], [0, 1]]
QUICK = {"stationary": 0.5, "parked_search": 1.5}


@pytest.fixture
def yard(command, tmp_path):
    class Yard:
        def write(self, name="yard", **more):
            camera = {"source": "yard.mp4", "live": True, "loop": True, "pipeline": "objects"}
            camera |= {"model": str(model), "min_area": 0.1, "zones": {"bay": EVERYWHERE}}
            site = {"state_dir": "state", "events": "e.jsonl", "results": "r.jsonl"}
            site["cameras"] = {name: camera | more}
            (tmp_path / "site.yaml").write_text(yaml.safe_dump(site))

        def start(self, *flags, **tunables):
            # A gap in the frames would outlast those short times.
            tunables = QUICK | EVERY_FRAME | tunables
            return command("run", "--config", "site.yaml", *flags, tunables=tunables)

        def parked(self):
            self.write()
            run = self.start()
            run.until(lambda: self.kinds() == ["new", "zone_enter", "update"])
            return run

        def watch_for_a_while(self, run):
            before = len(read_lines(tmp_path / "r.jsonl"))
            run.until(lambda: abs(len(read_lines(tmp_path / "r.jsonl")) - before) > 25)

        def events(self):
            earlier_first = sorted(tmp_path.glob("e.*jsonl"))
            return [event for path in earlier_first for event in read_lines(path)]

        def kinds(self):
            return [event["type"] for event in self.events()]

    write_video(tmp_path / "yard.mp4", [showing()[::6, ::8].copy()] * 30)
    model = fixed_detector(tmp_path, "car")
    return Yard()


@pytest.mark.parametrize("how", ["stop", "kill", "reload"])
def test_a_parked_car_keeps_its_identity(yard, how):
    run = yard.parked()
    if how == "reload":
        yard.write(patience=4)
        run.process.send_signal(signal.SIGHUP)
        run.until(lambda: "Reloaded" in run.log)
        yard.watch_for_a_while(run)
        run.stop()
    else:
        run.stop() if how == "stop" else run.stop(signal.SIGKILL, -signal.SIGKILL)
    yard.start("--duration", 3).finish()  # which is the last, since it ends by itself
    assert yard.kinds() == ["new", "zone_enter", "update", "zone_leave", "end"]
    assert len({event["object_id"] for event in yard.events()}) == 1
    *_, left, end = yard.events()
    assert end["reason"] == "stream_ended"
    assert min(left["dwell"], end["duration"]) > 3


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"min_area": 0.999}, "gone"),
        ({"name": "other", "pipeline": "none", "model": None}, "stream_ended"),
    ],
)
def test_a_car_that_is_not_found_after_a_restart_ends(yard, change, reason):
    yard.parked().stop()
    yard.write(**change)
    yard.start().until(lambda: yard.kinds()[3:] == ["zone_leave", "end"])
    assert yard.events()[-1]["reason"] == reason


def test_after_a_long_pause_a_car_in_that_place_is_another(yard):
    yard.parked().stop()
    run = yard.start(parked_break=-60)
    run.until(lambda: yard.kinds()[3:6] == ["zone_leave", "end", "new"])
