import json
import logging

import pytest

from lensflow.system.backoff import Backoff
from lensflow.system.monitor import SiteMonitor
from lensflow.system.statistics import Intervals, summarise
from lensflow.system.throttled_log import ThrottledLog
from support.networks import fixed_detector
from support.scenes import passer_by


def test_percentiles_are_within_two_percent():
    monitor = SiteMonitor()
    for latency in range(1, 1001):
        monitor.camera("door").metrics.add_processed(latency)
    found = summarise(monitor)["cameras"]["door"]["latency_ms"]
    assert found == pytest.approx({"p50": 500, "p95": 950, "p99": 990}, rel=0.02)


def test_a_reading_has_total_counts_and_its_own_intervals_times():
    monitor = SiteMonitor()
    camera, intervals = monitor.camera("door").metrics, Intervals(monitor)
    camera.add_processed(500)
    camera.add_time("detect", 0.5)
    intervals.read()
    camera.add_processed(10)
    camera.add_time("detect", 0.004)
    second, third = (intervals.read()["cameras"]["door"] for _ in range(2))
    assert (second["processed"], second["stage_ms"]) == (2, {"detect": 4})
    assert second["latency_ms"]["p99"] == pytest.approx(10, rel=0.02)
    assert (third["processed"], third["fps"], third["latency_ms"]["p50"]) == (2, 0, None)


def test_a_fault_on_every_frame_is_logged_once(caplog):
    complaints = ThrottledLog("door", logging.WARNING)
    for _ in range(100):
        complaints.add("the disk is full")
    assert caplog.messages == ["door: the disk is full"]


def test_waits_grow_to_a_ceiling_and_differ():
    backoff = Backoff()
    waits = [backoff.next_wait() for _ in range(20)]
    assert waits[0] <= 0.5
    assert all(2 <= wait <= 4 for wait in waits[3:])
    assert len(set(waits)) == 20


def test_each_model_and_stage_has_its_own_rate_and_percentiles(command, tmp_path):
    passer_by(tmp_path / "yard.mp4")
    model = fixed_detector(tmp_path, "car")
    flags = "--pipeline", "objects", "--model", model, "--summary", "s.json"
    command("run", "yard.mp4", *flags).finish()
    [camera] = json.loads((tmp_path / "s.json").read_text())["cameras"].values()
    assert camera["inferences"].keys() == camera["models"].keys()
    assert camera["stages"].keys() == camera["stage_ms"].keys()
    assert camera["stages"]["track"]["per_second"] == camera["fps"]
    for each in (*camera["inferences"].values(), *camera["stages"].values()):
        assert each["per_second"] > 0 and 0 < each["ms"]["p50"] <= each["ms"]["p99"]
