import re
from urllib.request import urlopen

import cv2
import numpy as np
import yaml
from playwright.sync_api import expect

from support.browser import MARKUP, fits_a_phone, network, press
from support.servers import free_port


def follow(page, name):
    page.get_by_role("link", name=name).first.click()


def written(site):
    return yaml.load(site.path.read_text(), yaml.BaseLoader)


def outcome(page):
    return page.locator("form [role=status]")


def test_from_no_file_to_an_alert_on_a_phone_and_a_broker(page, street, ntfy, broker):
    crossing, street.pictures[:] = street.pictures[:], street.pictures[-1:] * 60
    # The form offers ntfy.sh, which this proxy would keep a mistake from reaching.
    street.start_as_written("--edit", env={"HTTPS_PROXY": f"127.0.0.1:{free_port()}"})
    page.goto(f"{street.url}/#/setup")
    expect(page.get_by_text("None yet, so alerts show only on this page.")).to_be_visible()
    assert fits_a_phone(page)
    follow(page, "Add a camera")
    page.get_by_label("Name", exact=True).fill("door")
    page.get_by_label("Address").fill(street.camera["source"])
    page.get_by_label("What to do").select_option("motion")
    page.get_by_label("Record all the time").check()
    press(page, "Add camera")
    press(page, "Add an alert")
    press(page, "Save")
    expect(page.get_by_text("Saved, and in effect")).to_be_visible()
    follow(page, "Health")
    expect(page.get_by_text("Armed, but sent nowhere")).to_be_visible()
    expect(page.get_by_role("definition").filter(has_text=re.compile("^Recording"))).to_be_visible()
    starts = street.run.log.count("Started: door")
    assert fits_a_phone(page)

    follow(page, "Send alerts to your phone")
    page.get_by_label("Server").fill(f"http://127.0.0.1:{ntfy.port}")
    topic = page.get_by_label("Topic").input_value()
    assert re.fullmatch(r"lensflow-\w{16}", topic)
    press(page, "Send a test")
    expect(outcome(page)).to_contain_text(f"The test failed. Cannot reach 127.0.0.1:{ntfy.port}")
    ntfy.start()
    press(page, "Send a test")
    expect(outcome(page)).to_contain_text("took a test notification with a picture")
    assert fits_a_phone(page) and "webhooks" not in written(street)
    with urlopen(ntfy.messages(topic)[0]["attachment"]["url"]) as picture:
        assert cv2.imdecode(np.frombuffer(picture.read(), np.uint8), 1).shape == (360, 640, 3)
    with network(page, "api/webhooks", "lost", method="PUT"):
        press(page, "Save")
        expect(page.get_by_role("link", name="phone Ready")).to_be_visible()
    street.pictures[:] = crossing
    expect(page.get_by_role("link", name="phone Working")).to_be_visible()
    alert = ntfy.messages(topic)[1]
    assert (alert["title"], alert["attachment"]["type"]) == ("door: alert1", "image/jpeg")
    expect(page.get_by_text("Get an alert on your phone")).to_be_hidden()

    login = "lens", "a ${secret} #1"
    heard = broker.start(login=login).subscribe(login=login)
    follow(page, "Add an MQTT broker")
    page.get_by_label("Address").fill(f"127.0.0.1:{broker.port}")
    page.get_by_label("Username").fill(login[0])
    page.get_by_label("Password").fill("wrong")
    press(page, "Send a test")
    expect(outcome(page)).to_contain_text("it refused the login")
    page.get_by_label("Password").fill(login[1])
    press(page, "Send a test")
    expect(outcome(page)).to_contain_text("connected. A test went to lensflow/test.")
    assert street.run.until(lambda: heard.json("lensflow/test"))[0]["test"] and fits_a_phone(page)
    press(page, "Save")
    expect(page.get_by_role("link", name=re.compile("^MQTT broker"))).to_be_visible()
    street.send("POST", "/api/cameras/door/trigger", {})
    expect(page.get_by_role("link", name="MQTT broker Working")).to_be_visible()
    street.run.until(lambda: "trigger" in [each["type"] for each in heard.json("lensflow/events")])
    assert fits_a_phone(page)

    follow(page, "phone Working")
    expect(page.get_by_label("Topic")).to_have_value("***")
    assert topic not in page.content() + street.run.log
    page.get_by_label("Server").fill(f"http://127.0.0.1:{free_port()}")
    press(page, "Send a test")
    expect(page.get_by_label("Topic")).to_have_accessible_description(re.compile("has changed"))
    assert fits_a_phone(page)
    press(page, "Remove")
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(page.get_by_role("link", name="Add a phone")).to_be_visible()
    assert not written(street).get("webhooks") and topic not in street.path.read_text()
    assert street.run.log.count("Started: door") == starts > 0


def test_health_tells_what_fails_and_settings_take_effect(page, street, web, cameras):
    answers = [400]

    def answer(request):
        request.send_response(answers[-1])
        request.end_headers()

    web.pages["/hook"] = answer
    rule = {"alerts": {"late": {"types": ["trigger"], "modes": ["home", "night"]}}}
    door = street.camera | rule | {"record": True, "clip_source": cameras.url("none")}
    hooks = {MARKUP: f"{web.url}/hook", "down": f"http://127.0.0.1:{free_port()}/"}
    both = {"door": door, "shed": {"source": cameras.url("shed")}}
    street.start(both, web={"edit": True}, webhooks=hooks, defaults={"pipeline": "motion"})
    page.goto(f"{street.url}/#/health")
    cards = page.locator(".entry")
    expect(cards.filter(has_text="door")).to_contain_text("Online since")
    street.send("POST", "/api/cameras/door/trigger", {})
    expect(cards.filter(has_text="door")).to_contain_text("recording stream")
    expect(cards.filter(has_text="shed")).to_contain_text(re.compile("Offline.+404.+Offline since"))
    expect(cards.filter(has_text="down")).to_contain_text(re.compile("Cannot reach.+1 event wait"))
    expect(cards.filter(has_text=MARKUP)).to_contain_text(re.compile("400.+1 event refused"))
    expect(page.get_by_role("region", name="Disks")).to_contain_text("has room for")
    assert fits_a_phone(page)
    answers.append(200)
    press(page, "Send the refused events again")
    expect(cards.filter(has_text=MARKUP)).to_contain_text(re.compile("Working.*Last event deliv"))
    page.get_by_role("group", name="door").get_by_role("button", name="Alerts").click()
    expect(cards.filter(has_text="door")).to_contain_text("Disarmed")

    follow(page, "Change what is kept")
    page.get_by_label("Quiet video").fill("soon")
    page.get_by_label("Recordings (GB)").fill("1,5")
    page.get_by_label("Time zone").select_option("Asia/Tokyo")
    page.get_by_label("Modes").fill("home, holiday")
    page.get_by_label("Address for phones").fill("https://cameras.example/")
    for label, value, fault in (
        ("Quiet video", "7", "It should be a valid number"),
        ("Modes", "home, night, holiday", "door, alerts.*night"),
    ):
        press(page, "Save")
        press(page, "Save and delete")
        expect(page.locator("form")).to_contain_text(re.compile(fault))
        page.get_by_label(label).fill(value)
    assert "time_zone" not in written(street)
    press(page, "Save")
    with network(page, "api/settings", "lost", method="PATCH"):
        press(page, "Save and delete")
        expect(outcome(page)).to_have_text("Saved, and in effect")
    expect(page.locator("form")).to_contain_text("has room for")
    assert fits_a_phone(page)
    now = street.json("/api/settings")["in_effect"]
    assert (now["record_days"], now["record_megabytes"]) == (7, 1500)
    assert written(street)["web"] == {"edit": "true", "public_url": "https://cameras.example/"}
    assert street.json("/page/state")["time_zone"] == "Asia/Tokyo"
    follow(page, "Set-up")
    page.get_by_label("Mode").select_option("holiday")
    street.run.until(lambda: street.json("/api/mode")["mode"] == "holiday")
