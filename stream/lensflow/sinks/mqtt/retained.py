"""What the broker should be retaining: statuses, counts, snapshots, switches and discovery."""

from __future__ import annotations

import json
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lensflow.core.events import Record, Watchlist
from lensflow.core.metrics import CameraMetrics, Status
from lensflow.core.names import safe_name
from lensflow.core.statistics import Statistics
from lensflow.sinks.mqtt import discovery
from lensflow.sinks.mqtt.outbox import Outbox
from lensflow.sinks.mqtt.settings import MqttSettings

Payload = str | bytes | None  # None leaves whatever an earlier run put there


@dataclass(frozen=True, slots=True)
class TopicLayout:
    """What a camera's discovery, the names of its topics and the notes follow from."""

    watchlist: Watchlist
    labels: tuple[str, ...]  # the watchlist's, and those that have turned up
    enabled: bool
    known: bool  # on a cluster, not until its worker has loaded its steps


@dataclass(frozen=True, slots=True)
class CameraTopics:
    """While it stays equal, so does all that is retained for its camera."""

    outline: TopicLayout
    status: Status
    events: int  # how many it has had


class Retained:
    """Counts are worked out from the events, so the two always agree. Any thread may call."""

    def __init__(self, settings: MqttSettings, statistics: Statistics, outbox: Outbox) -> None:
        self._settings = settings
        self._statistics = statistics
        self._lock = threading.Lock()
        self._present: defaultdict[str, set[str]] = defaultdict(set)  # object ids, by topic
        self._events: Counter[str] = Counter()  # by camera
        self._watchlists: dict[str, Watchlist] = {}
        self._snapshots: dict[str, bytes] = {}
        self._crossings: dict[str, int] = outbox.note("crossings", {})
        self._labels: dict[str, list[str]] = outbox.note("labels", {})
        self._entities: dict[str, dict[str, str]] = outbox.note("entities", {})
        self._off = set(outbox.note("off", list[str]()))

    def take(self, events: Sequence[tuple[Record, bytes | None]]) -> dict[str, Any]:
        """Returns the notes to store with these events."""
        with self._lock:
            for record, jpeg in events:
                self._take(record, jpeg)
            return {"crossings": dict(self._crossings), "labels": dict(self._labels)}

    def _take(self, record: Record, jpeg: bytes | None) -> None:
        camera, kind, label = record["camera"], record["type"], record["label"]
        self._events[camera] += 1
        if kind == "new" and label not in self._labels.get(camera, []):
            self._labels[camera] = [*self._labels.get(camera, []), label]
        if jpeg and "description" not in record:  # whose picture is an old one by now
            self._snapshots[f"{camera}/snapshot/{safe_name(label)}"] = jpeg
        if kind == "line_cross":
            topic = f"{camera}/line/{record['line']}/{record['direction']}"
            self._crossings[topic] = self._crossings.get(topic, 0) + 1
        elif kind != "update":
            place = f"zone/{record['zone']}" if "zone" in record else "count"
            present = self._present[f"{camera}/{place}/{safe_name(label)}"]
            (present.add if kind in ("new", "zone_enter") else present.discard)(record["object_id"])

    def standings(self) -> dict[str, CameraTopics]:
        with self._lock:
            return {
                name: CameraTopics(self._outline(name, camera), camera.status, self._events[name])
                for name, camera in self._statistics.cameras.copy().items()
            }

    def state(self, cameras: Mapping[str, CameraTopics]) -> dict[str, Payload]:
        """These cameras' whole topics with their payloads, without discovery."""
        with self._lock:
            return {
                f"{self._settings.prefix}/{topic}": payload
                for name, standing in cameras.items()
                for topic, payload in self._state(name, standing)
            }

    def everything(
        self, cameras: Mapping[str, CameraTopics], earlier: Sequence[str]
    ) -> tuple[dict[str, Payload], dict[str, Any]]:
        """Discovery and then the state; and the notes to store. `earlier` are the noted topics."""
        prefix, found = self._settings.prefix, dict[str, Payload]()
        # Cameras that this run lacks keep their notes: it may be a trial beside the real site.
        entities = dict(self._entities)
        for name, standing in cameras.items():
            outline = standing.outline
            if self._settings.discovery:
                node = discovery.identifier(prefix, name)
                topic = f"{self._settings.discovery_prefix}/device/{node}/config"
                found[topic] = None
                if outline.known or name not in entities:
                    described = discovery.device(prefix, name, outline.labels, outline.watchlist)
                    entities[name] = self._with_removals(name, described["components"])
                    found[topic] = json.dumps(described)
            found |= self.state({name: standing})
        # What an earlier run published for these may well still hold.
        unknown = {f"{prefix}/{name}" for name, each in cameras.items() if not each.outline.known}
        depth = prefix.count("/") + 2
        for topic in earlier:
            if "/".join(topic.split("/")[:depth]) in unknown:
                found.setdefault(topic, None)
        off = {name for name, standing in cameras.items() if not standing.outline.enabled}
        self._entities, self._off = entities, (self._off - cameras.keys()) | off
        return found, {"entities": entities, "off": sorted(self._off)}

    def _outline(self, name: str, camera: CameraMetrics) -> TopicLayout:
        if camera.layout:  # which is empty while a worker starts, or starts again
            self._watchlists[name] = camera.watchlist
        watchlist = self._watchlists.get(name, camera.watchlist)
        seen = self._labels.get(name, []) if watchlist.open_ended else []
        labels = tuple(dict.fromkeys([*watchlist.labels, *seen]))
        return TopicLayout(watchlist, labels, camera.enabled, known=name in self._watchlists)

    def _with_removals(self, name: str, components: dict[str, Any]) -> dict[str, str]:
        """Home Assistant removes an entity only if it is listed with nothing but its platform."""
        for key, platform in self._entities.get(name, {}).items():
            components.setdefault(key, {"platform": platform})
        return {key: component["platform"] for key, component in components.items()}

    def _state(self, name: str, standing: CameraTopics) -> Iterator[tuple[str, Payload]]:
        outline = standing.outline
        for level in map(safe_name, outline.labels):
            # The picture goes first, so that it is there for whoever reacts to the count.
            yield f"{name}/snapshot/{level}", self._snapshots.get(f"{name}/snapshot/{level}")
            for place in ("count", *(f"zone/{zone}" for zone in outline.watchlist.zones)):
                topic = f"{name}/{place}/{level}"
                yield topic, str(len(self._present.get(topic, ())))
        for line in outline.watchlist.lines:
            for topic in (f"{name}/line/{line}/in", f"{name}/line/{line}/out"):
                yield topic, str(self._crossings.get(topic, 0))
        yield f"{name}/enabled", "ON" if outline.enabled else "OFF"
        yield f"{name}/status", standing.status
