from contextlib import closing

from playwright.sync_api import expect

from standins.onvif_camera import OnvifCamera
from support.browser import fits_a_phone, met, network, press
from support.needs import wait_for
from support.site import Site

PASSWORD = "p@ss&w#rd?"
PROFILES = [
    ("a", "unplugged", 704, 576, "H264"),
    ("b", "main", 2560, 1440, "H265"),
    ("b", "sub", 640, 360, "H265"),
]


def begin(page, site, name, address):
    page.goto(f"{site.url}/#/add")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Address").fill(address)


def test_cameras_are_added_by_any_address_and_on_a_bad_network(command, tmp_path, cameras, page):
    cameras.start(password=PASSWORD).publish("sub", codec="libx265")
    site = Site(command, tmp_path)
    site.path.write_text("state_dir: state\ndefaults: {pipeline: motion}\n")
    site.start_as_written("--edit")
    habits = {"takes": ["digest"], "faulty": ["unplugged"]}
    login, form = {"username": "viewer", "password": PASSWORD}, page.locator("form")
    with closing(
        OnvifCamera("127.0.0.1", cameras.port, PROFILES, (*login.values(),), **habits)
    ) as nvr:
        with network(page, "page/choices", "cut"):
            begin(page, site, "yard", f' "HTTP://{nvr.server}/onvif/device_service" ')
            expect(form).to_contain_text("The choices could not be read")
        expect(page.get_by_label("What to do")).to_have_value("motion")
        with network(page, "page/channels", 502):
            press(page, "Add camera")
            expect(form).to_contain_text("did not answer. Try again.")
        press(page, "Add camera")
        expect(form).to_contain_text("needs a login")
        page.get_by_label("Username").fill("viewer")
        page.get_by_label("Password").fill("wrong")
        with network(page, "page/channels", "slow") as asked:
            press(page, "Add camera")
            met(page, asked)
            press(page, "Add camera")
            expect(form).to_contain_text("Connecting…")
        expect(form).to_contain_text("refuses the login")
        assert nvr.refusals == 1

        page.get_by_label("Password").fill(PASSWORD)
        press(page, "Add camera")
        channel = page.get_by_label("Channel", exact=True)
        expect(channel).to_have_value("2")
        assert fits_a_phone(page)
        channel.select_option(label="1: no video")
        press(page, "Add camera")
        expect(form).to_contain_text("Channel 1: it reports a fault")
        channel.select_option("2")
        with network(page, "api/cameras/yard", "lost", method="PUT"):
            press(page, "Add camera")
            expect(page.locator(".stage img")).to_have_js_property("naturalWidth", 160)
        source = f"onvif://{nvr.server}?channel=2&video_source=b"
        assert site.written["yard"] == {"source": source, **login}

        # The address of its web page, with the login in it. Then nothing at all comes back.
        nvr.profiles = PROFILES[1:]
        begin(page, site, "door", f"http://viewer:{PASSWORD}@{nvr.server}/")
        with network(page, "api/cameras/door", "lost"):
            press(page, "Add camera")
            expect(form).to_contain_text("may or may not")
        press(page, "Add camera")
        page.wait_for_url("**/setup/door")
        assert site.written["door"] == {"source": f"onvif://{nvr.server}", **login}

        begin(page, site, "gate", f"'RTSP://viewer:{PASSWORD}@127.0.0.1:{cameras.port}/sub'")
        press(page, "Add camera")
        page.wait_for_url("**/setup/gate")
        expect(page.locator(".stage img")).to_have_js_property("naturalWidth", 160)

        page.get_by_label("Address", exact=True).fill(f" viewer:{PASSWORD}@{nvr.server}/ ")
        press(page, "Save")
        wait_for(lambda: page.wait_for_timeout(20) or "onvif" in site.written["gate"]["source"])
        assert site.written["gate"]["source"] == f"onvif://viewer:{PASSWORD}@{nvr.server}"
    assert PASSWORD not in site.run.log + str(site.json("/api/cameras"))
