import base64
import hmac
import json
import signal
from urllib.request import urlopen

import pytest
import yaml

from support.media import read_lines
from support.scenes import passer_by
from support.servers import Ntfy
from support.site import Site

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


@pytest.fixture
def ntfy(tmp_path):
    server = Ntfy(tmp_path)
    yield server
    server.stop()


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


def test_an_event_that_is_refused_holds_up_no_other(command, receiver, tmp_path):
    passer_by(tmp_path / "yard.mp4")
    receiver.answers = [400] * 3
    site = Site(command, tmp_path).start(
        {"yard": ALERTS}, webhooks={"mine": {"url": receiver.hook, "types": "new, alert"}}
    )
    [(_, body)] = site.run.until(lambda: receiver.taken)
    assert json.loads(body)["type"] == "alert" and "given up" in site.run.log


@pytest.mark.parametrize("attachments", [True, False])
def test_ntfy_gets_the_picture_and_a_link_that_opens(command, ntfy, tmp_path, attachments):
    passer_by(tmp_path / "yard.mp4")
    webhook = {"url": f"{ntfy.start(attachments=attachments).url}/door", "format": "ntfy"}
    site = Site(command, tmp_path).start(
        {"yard": {"clips": True, **ALERTS}},
        webhooks={"phone": webhook},
        env={"LENSFLOW_WEB_TOKEN": "correct horse battery"},
    )
    [message] = site.run.until(lambda: ntfy.messages("door"))
    assert (message["title"], message["message"]) == ('yard: späte "Gäste"', "Motion in view")
    assert urlopen(message["attachment"]["url"]).read().startswith(b"\xff\xd8")
    assert message["actions"][0]["url"] == message["click"]
    site.run.until(lambda: site.status(message["click"].removeprefix(site.url)) == 200)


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
