"""Threads follow the time that an inference takes. The clock's readings are made up here."""

import math
from types import SimpleNamespace

import pytest

import lensflow
from lensflow.inference.openvino import threads
from lensflow.system.cores import usable_cores
from support.needs import missing


@pytest.mark.parametrize(
    ("cores", "streams", "seconds", "wanted", "compilations"),
    [
        (16, 1, 0.003, 1, 2),
        (16, 1, 0.019, 3, 3),
        (16, 4, 0.013, 8, 3),
        (16, 1, 0.1, 0, 2),
        (16, 1, 3.0, 0, 1),
        (16, 1, math.inf, 0, 1),
        (2, 2, 0.001, 0, 1),
    ],
)
def test_each_thread_gets_enough_work(monkeypatch, cores, streams, seconds, wanted, compilations):
    made = []

    def compile_with(count):
        facts = {"NUM_STREAMS": streams, "INFERENCE_NUM_THREADS": count or cores}
        made.append(SimpleNamespace(get_property=facts.get, each=(count or cores) // streams))
        return made[-1]

    monkeypatch.setattr(threads, "_seconds_of", lambda compiled: seconds / compiled.each)
    compiled, chosen = threads.compile_with_useful_threads(compile_with)
    assert (chosen, len(made)) == (wanted, compilations)
    assert compiled.get_property("INFERENCE_NUM_THREADS") == (wanted or cores)


def test_the_choice_is_cached_with_the_model_and_the_users_own_stands(monkeypatch, tmp_path):
    def threads_in_use(**settings):
        with lensflow.Pipeline("segment", model="face-parser", **settings) as pipeline:
            compiled = pipeline._chain._chain.steps[0].runner.engine._compiled
        return compiled.get_property("INFERENCE_NUM_THREADS")

    if usable_cores() < 2:
        missing("there is only one core")
    monkeypatch.setenv("LENSFLOW_CACHE", str(tmp_path))
    measure = threads._seconds_of
    monkeypatch.setattr(threads, "_seconds_of", lambda compiled: min(measure(compiled), 0.001))
    assert threads_in_use() == 1
    monkeypatch.delattr(threads, "_seconds_of")
    assert threads_in_use() == 1
    assert threads_in_use(threads=2) == 2
