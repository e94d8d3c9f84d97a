import pytest
from playwright.sync_api import expect

from lensflow.system.certificates import CertificateStore
from support.browser import fits_a_phone, press
from support.site import Site

FULL, VIEW = "the full token", "the token for viewing"


@pytest.fixture
def changed(command, tmp_path, cameras, certificate):
    """A site, not yet started, that remembers another certificate than its camera has."""
    cameras.start(certificate=certificate).publish()
    site, server = Site(command, tmp_path), f"127.0.0.1:{cameras.tls_port}"
    site.store, site.cameras = (
        CertificateStore(tmp_path / "state"),
        {"door": {"source": f"rtsps://{server}/door"}},
    )
    site.store.accept(server, "0" * 64)
    return site


def test_a_changed_certificate_is_accepted_in_the_page(page, changed):
    changed.start(changed.cameras, web={"edit": True})
    page.goto(f"{changed.url}/#/setup")
    expect(page.get_by_text("has another certificate")).to_be_visible()
    assert fits_a_phone(page)
    press(page, "Accept the new certificate")
    page.get_by_role("dialog").get_by_role("button", name="Accept").click()
    expect(page.get_by_text("1 of 1 camera online")).to_be_visible()
    expect(page.get_by_text("has another certificate")).to_be_hidden()


@pytest.mark.parametrize(("edit", "status"), [(True, 409), (False, 403)])
def test_only_an_editor_accepts_and_only_what_was_shown(changed, edit, status):
    changed.start(changed.cameras, web={"edit": edit, "token": FULL, "view_token": VIEW})
    full, view = ({"Authorization": f"Bearer {token}"} for token in (FULL, VIEW))
    [refused] = changed.run.until(lambda: changed.json("/page/certificates", **full))
    before = changed.store.read()
    assert changed.status("/page/certificates", **view) == 403
    assert changed.send("POST", "/page/certificates", refused, **view)[0] == 403
    given = refused | {"fingerprint": "1" * 64} if edit else refused
    assert changed.send("POST", "/page/certificates", given, **full)[0] == status
    assert changed.store.read() == before
