"""An event as an HTTP request: its own JSON, or a notification for ntfy."""

from __future__ import annotations

import base64
import hmac
import json
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

from lensflow.core.records import Record, time_of
from lensflow.events.templates import fill_payload
from lensflow.system.address import is_local

_LATE_SECONDS = 60  # from which a notification says when it happened
_LONGEST_DESCRIPTION = 600  # characters, since the text is part of the URL


@dataclass(frozen=True, slots=True)
class Message:
    body: bytes
    content_type: str
    query: dict[str, str] = field(default_factory=dict)

    def headers(self, event_id: str, keys: Sequence[bytes]) -> dict[str, str]:
        """As Standard Webhooks has them, for this attempt."""
        now = str(int(time.time()))
        headers = {"Content-Type": self.content_type, "webhook-id": event_id}
        headers["webhook-timestamp"] = now
        signed = f"{event_id}.{now}.".encode() + self.body
        digests = (base64.b64encode(hmac.digest(key, signed, "sha256")).decode() for key in keys)
        if keys:
            headers["webhook-signature"] = " ".join(f"v1,{digest}" for digest in digests)
        return headers


def as_alert(event: Record) -> Record:
    """The alert that an `update` amends, with its description. Any other event as it is."""
    amends = event.get("amends")
    return event | amends | {"type": "alert"} if isinstance(amends, dict) else event


def from_template(payload: Any, event: Record) -> Message:
    kind = "text/plain; charset=utf-8" if isinstance(payload, str) else "application/json"
    if event["type"] == "summary":  # which a template for alerts has to tell too
        event = {"alert": event["message"], **event}
    return Message(fill_payload(payload, event).encode(), kind)


def for_ntfy(event: Record, zone: tzinfo, payload: Any = None) -> list[Message]:
    """With the picture itself, and then without, for a server that takes none. It reads a file."""
    event = as_alert(event)
    event = {k: v for k, v in event.items() if not (k.endswith("_url") and is_local(str(v)))}
    about = "" if event["label"] == event["type"] else f"{event['label']}: "
    text = event.get("message") or about + event["type"].replace("_", " ")
    if payload is not None and event["type"] != "summary":
        text = fill_payload(payload, event)
    if time.time() - (moment := time_of(event)) > _LATE_SECONDS:
        text += f", at {datetime.fromtimestamp(moment, zone):%Y-%m-%d %H:%M}"
    if (description := str(event.get("description", ""))[:_LONGEST_DESCRIPTION]) not in text:
        text += f"\n{description}"
    title = ": ".join(str(event[key]) for key in ("camera", "alert") if key in event)
    query = {"title": title, "sid": event["id"]}  # a later message with that id replaces it
    if "amends" in event:
        query["priority"] = "low"  # which makes no sound
    if link := event.get("clip_url") or event.get("snapshot_url"):
        query["click"] = link
    if clip := event.get("clip_url"):
        query["actions"] = json.dumps([{"action": "view", "label": "Watch the clip", "url": clip}])
    linked = {"attach": event["snapshot_url"]} if "snapshot_url" in event else {}
    messages = [Message(text.encode(errors="replace"), "text/plain", query | linked)]
    with suppress(KeyError, OSError):  # it has none, or that has been removed
        picture = Path(event["snapshot"]).read_bytes()
        query |= {"message": text, "filename": "snapshot.jpg"}
        messages.insert(0, Message(picture, "image/jpeg", query))
    return messages
