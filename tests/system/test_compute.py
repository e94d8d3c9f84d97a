import threading

from lensflow.system import compute


async def test_an_errand_goes_to_a_thread_unless_it_has_lately_been_brief(monkeypatch):
    clock = [0.0]
    for name in ("thread_time", "perf_counter"):
        monkeypatch.setattr(compute.time, name, lambda: clock[0])

    def takes(seconds):
        clock[0] += seconds
        return threading.current_thread()

    errands, here = compute.ComputePool(), threading.current_thread()
    threads = [await errands.run(takes, seconds) for seconds in (0, 0, 1, 1, 0)]
    assert [thread is here for thread in threads] == [False, True, True, False, False]
