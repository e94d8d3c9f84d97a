"""Run by test_onvif.py, in a network namespace that has only loopback."""

import fcntl
import socket
import struct

from playwright.sync_api import expect

from standins.onvif_camera import OnvifCamera
from support.browser import chromium, press, watched_page
from support.site import Site

HOST = "192.0.2.1"  # given to loopback, since discovery passes over 127.0.0.1
SET_ADDRESS = 0x8916


def test_a_camera_is_found_by_the_command_and_added_from_the_page(command, cameras, tmp_path):
    assert not [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))]
    request = struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton(HOST))
    fcntl.ioctl(socket.socket(), SET_ADDRESS, request)
    assert "No camera answered" in command("discover", "--seconds", 0.5).finish(1).log
    cameras.start(password="secret", rtspAddress=f":{cameras.port}").publish("sub")
    camera = OnvifCamera(HOST, cameras.port, [("v", "sub", 160, 128, "H264")], ("viewer", "secret"))
    camera.echoes_probes = True
    camera.answer_probes()
    site = Site(command, tmp_path).start_as_written("--edit")
    listed = command("discover").finish().out.splitlines()[1]
    assert listed.split() == [f"onvif://{camera.server}", "Front", "door", "Stand-in"]
    camera.echoes_probes = False
    with chromium() as browser, watched_page(browser) as page:
        page.goto(f"{site.url}/#/add")
        press(page, "Find cameras")
        page.get_by_role("button", name="Front door").click()
        page.keyboard.type("viewer")
        page.get_by_label("Password").fill("wrong")
        page.get_by_label("What to do").select_option("motion")
        press(page, "Add camera")
        expect(page.get_by_label("Password")).to_have_attribute("aria-invalid", "true")
        page.get_by_label("Password").fill("secret")
        press(page, "Add camera")
        expect(page.locator(".stage img")).to_have_js_property("naturalWidth", 160)
    assert site.written["Front door"]["source"] == f"onvif://{camera.server}"
