import base64
import hmac
import json
import signal
from datetime import UTC
from urllib.request import urlopen

import pytest
import yaml

from lensflow.events.webhooks.messages import Message, for_ntfy, from_template
from lensflow.events.webhooks.settings import WebhookSettings
from support.events import stored_event
from support.media import read_lines
from support.needs import wait_for
from support.scenes import passer_by
from support.site import Site

PUBLIC = "https://home.example"
KEY = b"a key of 24 bytes or so."
ALERTS = {"alerts": {'späte "Gäste"': {}}}


@pytest.fixture
def run(command, tmp_path):
    def start(webhook, source="yard.mp4"):
        camera = {"source": source, "pipeline": "motion", **ALERTS}
        site = {"state_dir": "state", "webhooks": {"mine": webhook}, "cameras": {"yard": camera}}
        (tmp_path / "site.yaml").write_text(yaml.safe_dump(site))
        return command("run", "--config", "site.yaml", "--events", "e.jsonl")

    passer_by(tmp_path / "yard.mp4")
    return start


@pytest.fixture
def receiver(web):
    def answer(handler):
        status = web.answers.pop(0) if web.answers else web.usual
        if status == 200:
            web.taken.append((handler.headers, handler.body))
        handler.send_response(status)
        handler.send_header("Content-Length", "0")
        handler.end_headers()

    web.answers, web.usual, web.taken = [], 200, []
    web.pages["/hook?key=hunter2"], web.hook = answer, f"{web.url}/hook?key=hunter2"
    return web


def test_only_alerts_are_sent_and_they_are_signed(run, receiver):
    run({"url": receiver.hook, "secret": f"whsec_{base64.b64encode(KEY).decode()}"}).finish()
    [(headers, body)] = receiver.taken
    event = json.loads(body)
    assert (event["type"], event["id"]) == ("alert", headers["webhook-id"])
    signed = f"{event['id']}.{headers['webhook-timestamp']}.".encode() + body
    digest = base64.b64encode(hmac.digest(KEY, signed, "sha256")).decode()
    assert headers["webhook-signature"] == f"v1,{digest}"


def test_events_outlast_an_outage_and_a_kill_and_come_in_order(run, receiver, tmp_path):
    receiver.usual, webhook = 503, {"url": receiver.hook, "types": "all"}
    first = run(webhook).finish()
    raised = read_lines(tmp_path / "e.jsonl")
    assert "wait for the next run" in first.log and "hunter2" not in first.log
    second = run(webhook, "rtsp://127.0.0.1:1/away")
    second.until(lambda: "answered 503" in second.log)
    second.stop(signal.SIGKILL, -signal.SIGKILL)
    receiver.usual, receiver.answers = 200, [500, 200, 429]
    run(webhook, "rtsp://127.0.0.1:1/away").until(lambda: len(receiver.taken) == len(raised))
    assert [json.loads(body) for _, body in receiver.taken] == raised


@pytest.mark.parametrize(
    "secret", ["hunter2hunter2", "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", "ab+/cd=="]
)
def test_a_secret_without_its_prefix_serves_as_base64_and_as_text(secret):
    keys = WebhookSettings(url="http://h/", secret=secret).signing_keys
    assert keys == [base64.b64decode(secret + "=="), secret.encode()]
    assert Message(b"{}", "").headers("a", keys)["webhook-signature"].count("v1,") == 2


def test_a_refused_event_is_shown_and_sent_again_on_request(command, receiver, tmp_path):
    passer_by(tmp_path / "yard.mp4")
    receiver.answers = [400] * 3
    site = Site(command, tmp_path).start(
        {"yard": ALERTS}, webhooks={"mine": {"url": receiver.hook, "types": "new, alert"}}
    )
    _, body = site.run.until(lambda: receiver.taken)[0]
    assert json.loads(body)["type"] == "alert" and "set aside" in site.run.log
    [entry] = site.json("/api/set-aside")
    assert (entry["destination"], entry["event"]["type"]) == ("webhook mine", "new")
    own = site.json("/api/stats")["outputs"]["webhook mine"]
    assert (own["failed"], own["set_aside"]) == (1, 1) and "answered 400" in own["last_error"]
    metrics = site.send("GET", "/metrics")[1]
    assert 'lensflow_output_set_aside{output="webhook mine"} 1.0' in metrics
    assert "answered 400" in metrics and "hunter2" not in metrics
    assert "refused 1 event." in site.json("/page/state")["delivery_faults"][0]
    assert "answered 400" in command("history", "set-aside", "--config", site.path).finish().out
    command("history", "resend", "--config", site.path).finish()
    site.run.until(lambda: not site.json("/api/set-aside"))
    assert entry["event"] in [json.loads(body) for _, body in receiver.taken]
    assert site.send("POST", "/api/set-aside/resend") == (202, {"events": 0})


@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0", "[::1]", "localhost"])
def test_a_notification_has_no_link_that_a_phone_cannot_open(host):
    links = {f"{kind}_url": f"http://{host}:8080/{kind}s/a" for kind in ("clip", "snapshot")}
    [message] = for_ntfy(stored_event("a", "alert").to_dict() | links, UTC)
    assert host not in str(message)


@pytest.mark.parametrize("attachments", [True, False])
def test_ntfy_gets_the_picture_and_a_link_that_opens(command, ntfy, tmp_path, attachments):
    passer_by(tmp_path / "yard.mp4")
    webhook = {"url": f"{ntfy.start(attachments=attachments).url}/door", "format": "ntfy"}
    site = Site(command, tmp_path).start(
        {"yard": {"clips": True, **ALERTS}},
        webhooks={"phone": webhook},
        web={"public_url": PUBLIC},
        env={"LENSFLOW_WEB_TOKEN": "correct horse battery"},
    )
    [message] = site.run.until(lambda: ntfy.messages("door"))
    assert (message["title"], message["message"]) == ('yard: späte "Gäste"', "Motion in view")
    assert (
        urlopen(message["attachment"]["url"].replace(PUBLIC, site.url))
        .read()
        .startswith(b"\xff\xd8")
    )
    assert message["actions"][0]["url"] == message["click"]
    site.run.until(lambda: site.status(message["click"].removeprefix(PUBLIC)) == 200)


@pytest.mark.parametrize(
    ("webhook", "fault"),
    [
        ({"url": "ntfy.example/hunter2"}, "must begin with http://"),
        ({"url": "http://h/", "cameras": "yrd"}, "Did you mean 'yard'"),
        ({"url": "http://h/", "alerts": "x"}, "no camera has an alert 'x'"),
        ({"url": "http://h/", "types": "alerts"}, "Write 'alert'"),
        ({"url": "http://h/", "secret": "whsec_hunter2!"}, "not Base64"),
    ],
)
def test_a_faulty_webhook_is_refused_without_its_secrets(run, webhook, fault):
    log = run(webhook).finish(2).log
    assert fault in log and "hunter2" not in log


def test_a_payload_is_made_from_its_template(run, receiver):
    run({"url": receiver.hook, "payload": {"text": "{camera}: {alert}", "at": "{box.0}"}}).finish()
    [(headers, body)] = receiver.taken
    assert headers["Content-Type"] == "application/json"
    assert json.loads(body)["text"] == 'yard: späte "Gäste"' and json.loads(body)["at"] >= 0


@pytest.mark.parametrize("when", ["end", "alert"])
def test_a_description_replaces_its_alerts_notification(command, ntfy, web, tmp_path, when):
    answer = {"choices": [{"message": {"content": "A courier with two parcels."}}]}
    web.pages["/v1/chat/completions"] = json.dumps(answer).encode()
    site = {
        "state_dir": "state",
        "webhooks": {"phone": {"url": f"{ntfy.start().url}/door", "format": "ntfy"}},
        "describe": {"url": f"{web.url}/v1", "model": "eye", "when": when},
        "cameras": {"yard": {"source": "yard.mp4", "pipeline": "motion", **ALERTS}},
    }
    passer_by(tmp_path / "yard.mp4")
    (tmp_path / "site.yaml").write_text(yaml.safe_dump(site))
    command("run", "--config", "site.yaml").finish()
    first, second = wait_for(lambda: len(both := ntfy.messages("door")) == 2 and both)
    assert (first["sequence_id"], first["title"]) == (second["sequence_id"], second["title"])
    assert second["message"] == "Motion in view\nA courier with two parcels."
    assert second["priority"] == 2 and second["attachment"]["size"]
    found = command("history", "events", "--config", "site.yaml", "--search", "Parcel").finish()
    assert found.out.count("A courier with two parcels.") == 1 and " new " in found.out


def test_a_template_for_alerts_tells_a_summary_too():
    summary = {"type": "summary", "message": "3 notifications were held up"}
    assert (
        json.loads(from_template({"text": "{alert}"}, summary).body)["text"] == summary["message"]
    )
