"""The page behind nginx, on a port that is neither 80 nor 443."""

import re

import pytest
from playwright.sync_api import expect

from support.browser import all_move, chromium, press
from support.needs import ROOT
from support.servers import Nginx
from support.site import Site

TOKEN = "a-long-enough-token"
NAME = "nvr.test"  # since browsers treat loopback addresses like HTTPS
UPGRADE = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": "13"}
UPGRADE["Sec-WebSocket-Key"] = "AAAAAAAAAAAAAAAAAAAAAA=="
# What a page on another port can try, with the cookie that the browser adds for it.
FROM_ANOTHER_PORT = """async url => {
  const headers = {"Lensflow-Origin": location.origin};
  for (const mode of ["cors", "no-cors"]) {
    await fetch(`${url}page/state`, {mode, headers, credentials: "include"}).catch(() => {});
  }
  return new Promise(resolve => Object.assign(new WebSocket(`ws${url.slice(4)}page/live`), {
    onopen: () => resolve("open"), onerror: () => resolve("refused"),
  }));
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium(f"--host-resolver-rules=MAP {NAME} 127.0.0.1") as browser:
        yield browser


@pytest.fixture
def nginx(street, tmp_path, certificate):
    """As the docs have it under /documented/, and with the usual `$host` at / and /nvr/."""
    documented = re.search(r"```nginx(.*?)```", (ROOT / "docs/operations.md").read_text(), re.S)[1]
    documented = documented.replace("8080", str(street.port))
    usual = documented.replace("$http_host", "$host")
    locations = [documented.replace("/nvr/", "/documented/"), usual]
    locations += [usual.replace("/nvr/", "/")]
    server = Nginx(tmp_path)
    yield server.start("\n".join(locations), certificate)
    server.stop()


@pytest.mark.parametrize(
    "places",
    [
        [("http", "/nvr/"), ("https", "/")],
        pytest.param(
            [("http", "/"), ("https", "/nvr/"), ("https", "/documented/")], marks=pytest.mark.slow
        ),
    ],
)
def test_signing_in_watching_saving_and_signing_out(browser, street, nginx, web, places):
    street.start({"yard": street.camera | {"fps": 2}}, web={"token": TOKEN, "edit": True})
    plain, secure = f"http://{NAME}:{nginx.port}", f"https://{NAME}:{nginx.tls_port}"
    with browser.new_context(ignore_https_errors=True) as context:
        page = context.new_page()
        for rate, (scheme, path) in enumerate(places, 3):
            url = (plain if scheme == "http" else secure) + path
            page.goto(url)
            page.get_by_label("Token").fill(TOKEN)
            press(page, "Sign in")
            expect(page.locator(".player")).to_be_visible()
            assert all_move(page.locator(".player[data-shows=video]")) == 1
            page.goto(f"{url}#/setup/yard")
            page.get_by_label("Frames a second").fill(str(rate))
            press(page, "Save")
            expect(page.get_by_text("Saved, and in effect")).to_be_visible()
            assert street.written["yard"]["fps"] == rate
            press(page, "Sign out")
            expect(page.get_by_label("Token")).to_be_visible()

        page.goto(f"{plain}/?token={TOKEN}")
        assert all_move(page.locator(".player[data-shows=video]")) == 1
        web.pages["/"] = b"<!doctype html>Another program on that machine"
        page.goto(web.url.replace("127.0.0.1", NAME))
        assert page.evaluate(FROM_ANOTHER_PORT, f"{plain}/") == "refused"


def test_a_host_without_its_port_lets_in_only_the_page_that_names_its_origin(command, tmp_path):
    site = Site(command, tmp_path).start({}, web={"token": TOKEN, "edit": True})
    ours, other, elsewhere = f"http://{NAME}:8443", f"http://{NAME}:9000", "http://else.test:8443"

    def sign_in(origin, **headers):
        body = {"token": TOKEN}
        return site.send("POST", "/page/session", body, Host=NAME, Origin=origin, **headers)[0]

    assert sign_in(ours, Lensflow_Origin=ours) == 204
    assert sign_in(other) == sign_in(other, Lensflow_Origin=ours) == 403
    assert sign_in(elsewhere, Lensflow_Origin=elsewhere) == 403
    assert sign_in(other, Lensflow_Origin=other, Sec_Fetch_Site="same-site") == 403

    mine, theirs = (
        site.open(f"/?token={TOKEN}").getheader("Set-Cookie").partition(";")[0] for _ in range(2)
    )
    for cookie, origin in ((mine, ours), (mine, elsewhere), (theirs, other)):
        assert site.status("/page/state", Cookie=cookie, **{"Lensflow-Origin": origin}) == 200
    sockets = [
        site.status("/page/live", Host=NAME, Origin=origin, Cookie=mine, **UPGRADE)
        for origin in (ours, other, elsewhere, "null")
    ]
    assert sockets == [101, 403, 403, 403]
