import json
from pathlib import Path

import pytest

from lensflow.config import site_json
from lensflow.config.destination_json import BROKER, webhook
from lensflow.config.file_editor import Draft
from lensflow.core.errors import ConfigError
from lensflow.web.openapi import api_description
from support.servers import free_port
from support.site import Site

FULL, VIEW = "the full token", "the token for viewing"
FILE = """\
webhooks:
  # On the kitchen tablet
  phone:
    url: https://ntfy.example/${HUSH}   # the topic
    format: ntfy
    token: hush-1
    stale_after: 60   # a minute
  shop: {url: "https://me:hush-2@shop.example/hush-3?key=hush-4", secret: "${HUSH}"}
  push: {url: "https://push.example/1", payload: {token: "${HUSH}"}}
  short: https://short.example/hush-5
  whole: ${WHOLE:-https://whole.example/hush-6}
  odd: https://odd.example/a@hush-7
mqtt: {url: "mqtt://broker.example", username: "${HUSH}", password: hush-8}
"""


@pytest.fixture
def draft(monkeypatch):
    """Nothing is sent by the tests that use it."""
    monkeypatch.setenv("HUSH", "hush")
    return Draft(Path("site.yaml"), FILE.encode())


def entry_of(name):
    return BROKER if name == "mqtt" else webhook(name)


def put(draft, name, **changes):
    return entry_of(name).put(draft, entry_of(name).stored(draft)["settings"] | changes)


def test_no_secret_is_shown_and_what_is_sent_back_is_kept(draft):
    for name in (*draft.written["webhooks"], "mqtt"):
        before = entry_of(name).settings(draft)
        assert "hush" not in json.dumps(entry_of(name).stored(draft))
        assert put(draft, name) == before
    changed = put(draft, "phone", url="https://ntfy.example/new", cameras=["${HUSH}"])
    assert (changed.token.get_secret_value(), changed.cameras) == ("hush-1", ("${HUSH}",))
    text = draft.content.decode()
    assert all(kept in text for kept in ("# On the kitchen", "# the topic", "60   # a minute"))
    new_login = put(draft, "shop", url="https://you:new@shop.example/***").address
    assert (new_login.password, new_login.path) == ("new", "/hush-3?key=hush-4")


@pytest.mark.parametrize(
    ("name", "changes", "keys"),
    [
        ("phone", {"url": "https://other.example/***", "token": ""}, ["url"]),
        ("phone", {"url": "http://ntfy.example/***", "token": ""}, ["url"]),
        ("phone", {"url": "https://ntfy.example:444/new"}, ["token"]),
        ("phone", {"url": "https://ntfy.example/a@other.example/"}, ["token"]),
        ("phone", {"url": "https://ntfy.example/${HUSH}"}, ["url"]),
        ("phone", {"timeout": 1}, ["timeout"]),
        ("shop", {"url": "https://***@shop.example/other", "secret": ""}, ["url"]),
        ("shop", {"url": "https://shop.example/other", "format": "ntfy"}, ["secret"]),
        ("push", {"url": "https://other.example/1"}, ["url"]),
        ("push", {"format": "ntfy"}, ["url"]),
        ("short", {"token": "***"}, ["token"]),
        ("whole", {"url": "https://other.example/***"}, ["url"]),
        ("whole", {"url": None}, ["url"]),
        ("mqtt", {"url": "mqtt://other.example"}, ["password", "username"]),
        ("mqtt", {"ca_file": "mine.pem"}, ["ca_file"]),
    ],
)
def test_nothing_stored_goes_to_a_new_address(draft, name, changes, keys):
    with pytest.raises(ConfigError) as refusal:
        put(draft, name, **changes)
    assert [fault.location[0] for fault in refusal.value.args] == keys
    assert draft.content.decode() == FILE and "hush" not in str(refusal.value)


def test_the_short_form_of_web_keeps_its_meaning_beside_a_public_url():
    draft = Draft(Path("site.yaml"), b"web: 0.0.0.0:9000\n")
    site_json.change(draft, {"public_url": "http://nvr"}, ())
    assert draft.written == {"web": {"port": "9000", "host": "0.0.0.0", "public_url": "http://nvr"}}
    with pytest.raises(ConfigError, match="the program that runs lensflow sets time_zone"):
        site_json.change(draft, {"time_zone": "UTC"}, {"time_zone"})


def test_the_description_lists_the_keys_that_can_be_changed():
    schemas = api_description()["components"]["schemas"]
    keys = {
        "Site": site_json.SITE_KEYS,
        "Webhook": webhook("").editable,
        "Broker": BROKER.editable,
    }
    assert all(schemas[name]["properties"].keys() == {*each} for name, each in keys.items())


def test_changes_need_the_full_token_and_yield_to_flags_and_to_other_editors(
    command, tmp_path, ntfy
):
    site, nowhere = Site(command, tmp_path), f"mqtt://127.0.0.1:{free_port()}"
    site.path.write_text(f"web: {{token: {FULL}, view_token: {VIEW}}}\nstate_dir: state\n")
    site.start_as_written("--edit", "--mqtt", nowhere)

    def send(method, path, body=None, token=FULL, **headers):
        return site.send(method, f"/api/{path}", body, Authorization=f"Bearer {token}", **headers)

    phone = {"url": f"{ntfy.start(attachments=False).url}/topic", "format": "ntfy"}
    for request in (
        *(("GET", path) for path in ("destinations", "settings")),
        ("PATCH", "settings", {"record_days": 1}),
        ("PUT", "webhooks/phone", phone),
        ("POST", "webhooks/phone/test", phone),
        ("DELETE", "mqtt"),
    ):
        assert send(*request, token=VIEW)[0] == 403
    assert send("POST", "webhooks/phone/test", {})[0] == 404
    status, stored = send("PUT", "webhooks/phone", phone, If_None_Match="*")
    assert (status, stored["in_effect"]) == (200, True)
    assert "not its picture" in send("POST", "webhooks/phone/test", {})[1]["message"]
    assert [each["title"] for each in ntfy.messages("topic")] == ["lensflow: test"]
    assert send("PUT", "webhooks/phone", phone, If_None_Match="*")[0] == 412
    assert send("DELETE", "webhooks/phone", If_Match='"old"')[0] == 412
    assert send("DELETE", "webhooks/phone", If_Match=f'"{stored["version"]}"')[0] == 204

    assert "--mqtt" in send("PUT", "mqtt", {"url": nowhere})[1]["faults"][0]["message"]
    assert send("POST", "mqtt/test", {})[1]["taken"] is False
    assert send("PATCH", "settings", {"record_dir": "here"})[0] == 422
    now = send("PATCH", "settings", {"snapshot_megabytes": 0, "event_days": 5})[1]
    assert (now["in_effect"]["event_days"], now["after_restart"]) == (5, ["snapshot_megabytes"])
