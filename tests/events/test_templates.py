import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from lensflow.events.templates import fill_payload, fill_topic
from lensflow.sinks.mqtt.settings import MessageSettings
from lensflow.system.names import fits_a_topic
from support.media import read_lines
from support.needs import wait_for
from support.scenes import passer_by
from support.tunables import PATIENT

EVENT = {"label": "cat", "score": 0.875, "box": [1, 2, 3, 4], "data": {"helmet": False}}


def payload_for(template, event=EVENT):
    return fill_payload(MessageSettings(topic="a", payload=template).payload, event)


@pytest.mark.parametrize(
    ("template", "payload"),
    [
        ("ON", "ON"),
        (1, "1"),
        ("{label} {score:.0%}{zone} {label:.1f}", "cat 88% cat"),
        (["{score}", "{box}", "{box.2}", "{box.9}"], "[0.875, [1, 2, 3, 4], 3, null]"),
        ({"a": {"b": "{data.helmet}"}, "c": None}, '{"a": {"b": false}, "c": null}'),
        ('{"n": "{score}"}', '{"n": 0.875}'),
        ({"all": "{event}"}, json.dumps({"all": EVENT})),
        ("{label.__class__}", ""),
    ],
)
def test_a_value_keeps_its_type_where_it_stands_alone(template, payload):
    assert payload_for(template) == payload


@given(
    st.text() | st.sampled_from(['", "stop": false, "x": "', "{score}", "a/#", "$SYS", "\udc80"])
)
def test_no_value_changes_the_shape_of_a_payload_or_a_topic(label):
    event = EVENT | {"label": label}
    filled = payload_for('{"stop": true, "who": "a {label}"}', event)
    assert json.loads(filled) == {"stop": True, "who": f"a {label}"}
    topic = fill_topic("{label}/stop", event)
    assert topic.count("/") == 1 and topic[0] not in "$/"
    assert fits_a_topic(topic) and not set("+#") & set(topic)


@pytest.mark.parametrize(
    ("written", "remedy"),
    [
        ("topic: a/#", "no + or #"),
        ("topic: a/{lable}", "Write {label}"),
        ("topic: a/{{ camera }}", "Write {camera}"),
        ("topic: a\npayload: ON", '"ON"'),
        ("topic: a\npayload: {who: {label}}", 'Write "{label}"'),
        ("topic: a\npayload: '{\"n\": {score}}'", "Quote each field"),
        ("topic: a\npayload: '{score:two}'", "no format"),
    ],
)
def test_a_faulty_template_is_refused_with_its_remedy(written, remedy):
    with pytest.raises(ValidationError) as caught:
        MessageSettings(**yaml.safe_load(written))
    assert remedy in str(caught.value)


def test_messages_outlast_an_outage_in_order_and_a_refused_one_holds_up_none(
    command, broker, tmp_path
):
    lamp = {"topic": "plant/{camera}/{zone}", "zones": "danger"}
    messages = {
        "locked": {"types": "zone_enter", "topic": "locked/{camera}"},
        "off": lamp | {"types": "zone_leave", "payload": "OFF"},
        "on": lamp | {"types": "zone_enter", "payload": "ON"},
    }
    camera = {"source": "yard.mp4", "pipeline": "motion"}
    camera["zones"] = {"danger": [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]}
    site = {"state_dir": "state", "mqtt": {"url": broker.url, "messages": messages}}
    (tmp_path / "site.yaml").write_text(yaml.safe_dump(site | {"cameras": {"press": camera}}))
    passer_by(tmp_path / "yard.mp4")
    command("run", "--config", "site.yaml", "--events", "e.jsonl").finish()
    assert sum(each["type"] == "zone_enter" for each in read_lines(tmp_path / "e.jsonl")) == 1
    (acl := tmp_path / "acl").write_text("topic readwrite #\ntopic deny locked/#\n")
    seen = broker.start(setting=f"acl_file {acl}").subscribe()
    run = command("run", "--config", "site.yaml", tunables=PATIENT).finish(1)
    wait_for(lambda: seen.on("plant/press/danger") == [b"ON", b"OFF"] * 2)
    assert "refuses locked/press" in run.log
    listed = command("history", "set-aside", "--config", "site.yaml", "--json").finish().out
    entries = [json.loads(line) for line in listed.splitlines()]
    assert [(each["destination"], each["event"]["refused_messages"]) for each in entries] == [
        ("messages", ["locked"])
    ] * 2
