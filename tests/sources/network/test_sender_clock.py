from lensflow.core.records import time_of
from support.media import read_lines


def test_records_have_the_cameras_own_time_once_rtcp_has_told_it(command, cameras, tmp_path):
    cameras.start().publish()
    run = command("run", cameras.url(), "--pipeline", "none", "--results", "r.jsonl")

    def dated():
        records = read_lines(tmp_path / "r.jsonl") if (tmp_path / "r.jsonl").exists() else []
        return [each for each in records if "source_time" in each]

    first, second, *_ = run.until(lambda: len(found := dated()) > 1 and found)
    assert abs(time_of(first) - first["source_time"]) < 60  # both ends have this machine's clock
    steps = [second[key] - first[key] for key in ("source_time", "media_time")]
    assert abs(steps[0] - steps[1]) < 0.001
