import json
import subprocess
import time
from pathlib import Path
from urllib.request import urlopen

import pytest
from paho.mqtt.publish import single

from lensflow.core.records import timestamp
from support.known import enrol, signing
from support.needs import ROOT, missing, wait_for
from support.networks import fixed_detector
from support.scenes import passer_by
from support.servers import free_port
from support.site import Site

PYTHON = ROOT / ".venv/home-assistant/bin/python"
ALERT = "event.front_door_visitor_alert"
PUBLIC, SHOP = "https://home.example", "sensor.lensflow_delivery_webhook_shop"
PLACES = {
    "zones": {"porch": [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]},
    "lines": {"gate": [[0.5, 1], [0.5, 0]]},
}


@pytest.fixture
def home(broker, tmp_path):
    """Returns what it has seen, after checking that it has logged no complaint."""
    if not PYTHON.exists():
        missing("Home Assistant is not installed; see docs/development.md")
    folder, log = tmp_path / "home", tmp_path / "home.log"
    ports = str(broker.start().port), str(free_port())
    script = Path(__file__).with_name("instance.py")
    with log.open("wb") as out:
        words = [PYTHON, script, folder, *ports, ALERT]
        process = subprocess.Popen(words, stdout=out, stderr=out)

    def seen():
        # Its remark on a slow update names the entity's class, and tells only of the machine.
        lines = [line for line in log.read_text().splitlines() if "Updating state for" not in line]
        ours = ("config_entries", "components.mqtt", "components.automation", "helpers.template")
        assert process.poll() is None, log.read_text()
        assert not [line for line in lines if any(source in line for source in ours)]
        return (folder / "seen.json").exists() and json.loads((folder / "seen.json").read_text())

    try:
        wait_for(seen, 120)
        yield seen
    finally:
        process.kill()
        process.wait()


def test_it_takes_the_entities_tells_a_phone_and_commands_the_site(
    home, broker, command, web, tmp_path
):
    passer_by(tmp_path / "yard.mp4", then_quiet=4)
    door = {"clips": True, "alerts": {"visitor": {"zones": "porch", "cooldown": 3600}}, **PLACES}
    door["alerts"]["bell"] = {"types": "trigger"}
    drive = {"pipeline": "objects", "model": str(fixed_detector(tmp_path, "car")), **PLACES}
    cameras = {"Front door": door, 'it\'s "{{ 7 }}"': drive | {"min_area": 0.1}}
    quiet = {**cameras, "Front door": door | {"min_change": 1}}
    mqtt = {"url": broker.url, "picture_interval": 1}  # one that is missed waits for the next
    mqtt["stats_interval"] = 0.5
    site = Site(command, tmp_path).start(quiet, mqtt=mqtt)
    site.run.until(lambda: home()["states"].get(ALERT) == "unknown")
    site.run.stop()
    web.pages["/"] = lambda handler: handler.send_error(400)
    site.start(cameras, mqtt=mqtt, web={"public_url": PUBLIC}, webhooks={"shop": f"{web.url}/"})
    [sent] = site.run.until(lambda: home()["sent"])
    assert sent["title"] == "Front door: visitor" and sent["message"].startswith("Motion in porch")
    assert urlopen(sent["data"]["image"].replace(PUBLIC, site.url)).read().startswith(b"\xff\xd8")
    site.run.until(lambda: site.status(sent["data"]["clickAction"].removeprefix(PUBLIC)) == 200)
    wanted = {"camera.front_door": "ffd8", "sensor.it_s_7_car_count": "1"}
    site.run.until(lambda: wanted.items() <= home()["states"].items())
    site.run.until(lambda: home()["states"]["sensor.front_door_gate_in"][0] in "123456789")
    site.run.until(lambda: home()["states"]["image.front_door_visitor_alert_snapshot"][0] == "2")
    wanted = {f"{SHOP}_set_aside": "1", f"{SHOP}_backlog": "0", f"binary_{SHOP}_problem": "on"}
    site.run.until(lambda: wanted.items() <= home()["states"].items())
    assert "answered 400" in home()["states"][f"{SHOP}_last_error"]
    assert home()["states"]["button.lensflow_delivery_resend"] == "unknown"
    site.run.stop(status=1)
    wait_for(lambda: home()["states"]["camera.front_door"] == "unavailable")
    site.start(quiet, mqtt=mqtt)
    site.run.until(lambda: home()["states"][ALERT].startswith("2"))
    assert home()["sent"] == [sent]

    def call(domain, action, name, **data):
        words = [domain, action, {"entity_id": f"{domain}.{name}", **data}]
        (tmp_path / "call").write_text(json.dumps(words))
        called = (tmp_path / "call").replace(tmp_path / "home/call.json")
        site.run.until(lambda: home() and not called.exists())

    def shows(states):
        site.run.until(lambda: states.items() <= home()["states"].items())

    shows({"select.lensflow_mode": "home", "switch.front_door_record": "on"})
    call("button", "press", "front_door_trigger")
    site.run.until(lambda: home()["states"]["event.front_door_bell_alert"].startswith("2"))
    call("select", "select_option", "lensflow_mode", option="away")
    call("switch", "turn_off", "front_door_alerts")
    shows({"select.lensflow_mode": "away", "switch.front_door_alerts": "off"})
    site.send("PATCH", "/api/cameras/Front%20door/switches", {"record": False})
    shows({"switch.front_door_record": "off"})


def test_it_shows_who_is_there_and_what_a_sensor_says(
    home, broker, command, reference_models, example_model, tmp_path
):
    photograph = enrol(tmp_path, "Zoë {{ 7 }}", "again")
    for clip in ("help", "no"):
        state = tmp_path / "known/states/door/ceiling/lit"
        state.mkdir(parents=True, exist_ok=True)
        enrol(tmp_path, photograph.parent.name, clip).rename(state / f"{clip}.jpg")
    (state.parent / "area.yaml").write_text("box: [0, 0, 0.25, 0.25]")
    door = {"source": str(signing("help")), "pipeline": "objects"}
    site = Site(command, tmp_path).start({"door": door}, mqtt={"url": broker.url})
    wanted = {"sensor.door_names_in_view": "Zoë {{ 7 }}", "sensor.door_ceiling": "lit"}
    site.run.until(lambda: wanted.items() <= home()["states"].items())


def test_a_phone_gets_descriptions_one_stale_alert_and_no_local_link(
    home, broker, command, tmp_path
):
    passer_by(tmp_path / "yard.mp4")
    door = {"alerts": {"visitor": {}}, "min_change": 1}
    site = Site(command, tmp_path).start({"Front door": door}, mqtt={"url": broker.url})
    site.run.until(lambda: home()["states"].get(ALERT) == "unknown")

    def publish(name, age=0, **more):
        event = {"id": name, "camera": "Front door", "time": timestamp(time.time() - age)}
        event |= {"snapshot_url": f"{site.url}/snapshots/a.jpg", **more}
        single("lensflow/events", json.dumps(event), qos=1, hostname="127.0.0.1", port=broker.port)
        return event

    alert = {"type": "alert", "alert": "visitor", "message": "Person in view"}
    publish("old", 7200, **alert)
    site.run.until(lambda: home()["sent"])
    publish("also old", 3600, **alert)
    time.sleep(0.01)  # an entity's state is a time in milliseconds
    fresh = publish("fresh", **alert)
    publish("a", type="update", description="A cat.", amends=fresh | {"id": "another's"})
    publish("b", type="update", description="With a parcel.", amends=fresh)
    site.run.until(lambda: len(home()["sent"]) >= 3)
    sent = home()["sent"]
    assert [each["data"]["tag"] for each in sent] == ["old", "fresh", "fresh"]
    assert "held up" in sent[0]["message"] and "127.0.0.1" not in str(sent)
    assert sent[2]["message"] == f"{sent[1]['message']}. With a parcel."
