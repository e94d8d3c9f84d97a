import pytest

import lensflow
from lensflow.system.tunables import VARIABLE, tunables


def test_the_environment_changes_only_what_it_names(monkeypatch):
    monkeypatch.setenv(VARIABLE, " shutdown = 60, drain=30,")
    assert (tunables().shutdown, tunables().drain, tunables().segment) == (60, 30, 20)


@pytest.mark.parametrize("text", ["shutdwon=60", "shutdown", "shutdown=soon"])
def test_a_wrong_one_is_refused_before_the_run(clip, monkeypatch, text):
    monkeypatch.setenv(VARIABLE, text)
    with pytest.raises(lensflow.ConfigError, match=r"NAME=NUMBER.*shutdown"):
        lensflow.stream(clip, pipeline="none")
