"""What the broker should be retaining: statuses, counts, snapshots, switches and discovery."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lensflow.core.control import Switch
from lensflow.core.events import Event
from lensflow.core.info import PipelineInfo
from lensflow.core.known import UNKNOWN
from lensflow.sinks.mqtt import destinations, discovery
from lensflow.sinks.mqtt.settings import MqttSettings
from lensflow.storage.sections import LABELS, MQTT, SENSORS
from lensflow.storage.store import SiteStore
from lensflow.system.monitor import CameraMonitor, SiteMonitor, Status
from lensflow.system.names import safe_name

Payload = str | bytes | None  # None leaves whatever an earlier run put there


@dataclass(frozen=True, slots=True)
class TopicLayout:
    """What a camera's discovery and the names of its topics follow from."""

    info: PipelineInfo
    labels: tuple[str, ...]  # the pipeline's, and those that have turned up
    known: bool  # on a cluster, not until its worker has loaded its steps
    has_picture: bool
    saves_video: bool = False


@dataclass(frozen=True, slots=True)
class CameraTopics:
    """All that one camera's retained topics follow from. While it stays equal, so do they."""

    layout: TopicLayout
    status: Status
    switches: Mapping[Switch, bool]
    counts: Counter[tuple[str | None, str]]  # by zone, and by label as a topic has it
    line_totals: Mapping[tuple[str, str], int]
    snapshots: Mapping[str, bytes]
    face_states: frozenset[str]
    crossings: Mapping[tuple[str, ...], float]  # by line, direction and label
    pictures: Mapping[str, bytes]  # by topic: the camera's own, and each alert's latest
    names: Sequence[str]  # of the objects that are there
    plates: Sequence[str]
    sensors: Mapping[str, str]


class Retained:
    """Works the topics out from the store, so that counts and events always agree."""

    def __init__(self, settings: MqttSettings, monitor: SiteMonitor, store: SiteStore) -> None:
        self._settings, self._monitor, self._store = settings, monitor, store
        self.shows_pictures = False
        self._infos: dict[str, PipelineInfo] = {}
        self._snapshots: dict[str, Mapping[str, bytes]] = {}
        self._pictures: dict[tuple[str, str], bytes] = {}

    def note_picture(self, camera: str, jpeg: bytes, topic: str = "picture") -> None:
        self._pictures[camera, topic] = jpeg

    def note_snapshot(self, event: Event, jpeg: bytes) -> None:
        """Take the picture of an event that is about to be stored, on the dispatcher's thread."""
        # A described event's picture is an old one by now, and a trigger's label is anything.
        if event.details.keys().isdisjoint(("description", "label")):
            earlier = self._snapshots.get(event.camera, {})
            self._snapshots[event.camera] = {**earlier, safe_name(event.label): jpeg}
        if event.type == "alert":
            self.note_picture(event.camera, jpeg, f"alert/{event.details.get('alert')}/snapshot")

    def forget_pictures(self, camera: str) -> None:
        self._snapshots.pop(camera, None)
        for key in [key for key in self._pictures.copy() if key[0] == camera]:
            del self._pictures[key]

    def is_picture_of(self, camera: str, topic: str) -> bool:
        own = re.escape(f"{self._settings.prefix}/{camera}")
        return bool(re.fullmatch(f"{own}/(picture|snapshot/.+|alert/.+/snapshot)", topic))

    def cameras(self) -> dict[str, CameraTopics]:
        counts: defaultdict[str, Counter[tuple[str | None, str]]] = defaultdict(Counter)
        for (name, zone, label), count in self._store.objects.counts().items():
            counts[name][zone, safe_name(label)] += count
        pictures = self._pictures.copy()
        return {
            name: CameraTopics(
                self._layout(name, camera),
                camera.state.status,
                camera.switches,
                counts[name],
                self._store.line_totals(name),
                self._snapshots.get(name, {}),
                self._store.objects.states(name),
                self._store.totals(name, "crossings"),
                {topic: jpeg for (own, topic), jpeg in pictures.items() if own == name},
                self._store.objects.values_of(name, "name"),
                self._store.objects.values_of(name, "plate"),
                self._store.get(SENSORS, name, dict[str, str]()),
            )
            for name, camera in self._monitor.cameras.items()
        }

    def state(self, cameras: Mapping[str, CameraTopics]) -> dict[str, Payload]:
        """These cameras' whole topics with their payloads, and the mode, without discovery."""
        return {f"{self._settings.prefix}/mode": self._monitor.mode or None} | {
            f"{self._settings.prefix}/{name}/{topic}": payload
            for name, camera in cameras.items()
            for topic, payload in _state_of(camera)
        }

    def everything(
        self, cameras: Mapping[str, CameraTopics], earlier: Sequence[str]
    ) -> tuple[dict[str, Payload], dict[str, Any]]:
        """Discovery and then the state; and the notes to store. `earlier` are the noted topics."""
        prefix, found = self._settings.prefix, dict[str, Payload]()
        # Cameras that this run lacks keep their notes: it may be a trial beside the real site.
        entities = dict(self._store.get(MQTT, "entities", dict[str, dict[str, str]]()))
        for name, camera in cameras.items():
            layout = camera.layout
            if self._settings.discovery:
                node = discovery.identifier(prefix, name)
                topic = f"{self._settings.discovery_prefix}/device/{node}/config"
                found[topic] = None
                if layout.known or name not in entities:
                    described = discovery.device(
                        prefix,
                        name,
                        layout.labels,
                        layout.info,
                        picture=layout.has_picture,
                        saves_video=layout.saves_video,
                    )
                    entities[name] = _with_removals(described["components"], entities.get(name, {}))
                    found[topic] = json.dumps(described)
            found |= self.state({name: camera})
        if self._settings.discovery:
            found |= self._destinations(entities) | self._site()
        found |= self.state({})
        # What an earlier run published for these may well still hold.
        unknown = {f"{prefix}/{name}" for name, each in cameras.items() if not each.layout.known}
        depth = prefix.count("/") + 2
        for topic in earlier:
            if "/".join(topic.split("/")[:depth]) in unknown:
                found.setdefault(topic, None)
        return found, {"entities": entities}

    def _destinations(self, entities: dict[str, dict[str, str]]) -> dict[str, Payload]:
        """Their discovery. It notes their entities under a name that no camera can have."""
        prefix, key = self._settings.prefix, "/destinations"
        described = destinations.device(prefix, self._monitor.destinations)
        entities[key] = _with_removals(described["components"], entities.get(key, {}))
        node = discovery.identifier(prefix, key)
        return {f"{self._settings.discovery_prefix}/device/{node}/config": json.dumps(described)}

    def _site(self) -> dict[str, Payload]:
        prefix, modes = self._settings.prefix, self._monitor.modes
        topic = f"{self._settings.discovery_prefix}/device/{discovery.identifier(prefix)}/config"
        return {topic: json.dumps(discovery.site(prefix, modes))} if modes else {}

    def _layout(self, name: str, camera: CameraMonitor) -> TopicLayout:
        if camera.info and camera.info.pipeline.known:  # there is none while a worker starts
            self._infos[name] = camera.info.pipeline
        info = self._infos.get(name, PipelineInfo())
        open_ended = info.more_labels and "new" in info.event_types
        seen = self._store.get(LABELS, name, list[str]()) if open_ended else []
        labels = tuple(dict.fromkeys([*info.event_labels, *seen]))
        has_picture = self.shows_pictures and camera_has_a_picture(info)
        saves_video = bool(camera.info and camera.info.saves_video)
        return TopicLayout(info, labels, name in self._infos, has_picture, saves_video)


def camera_has_a_picture(info: PipelineInfo) -> bool:
    """Whether its picture is published. A camera without events may be a private webcam."""
    return bool(info.event_types)


def _with_removals(components: dict[str, Any], earlier: Mapping[str, str]) -> dict[str, str]:
    """Add each removed entity as only its platform, which makes Home Assistant remove it."""
    for key, platform in earlier.items():
        components.setdefault(key, {"platform": platform})
    return {key: component["platform"] for key, component in components.items()}


def _state_of(camera: CameraTopics) -> Iterator[tuple[str, Payload]]:
    info = camera.layout.info
    for level in map(safe_name, camera.layout.labels):
        # The picture goes first, so that it is there for whoever reacts to the count.
        yield f"snapshot/{level}", camera.snapshots.get(level)
        yield f"count/{level}", str(camera.counts[None, level])
        for zone in info.zones:
            yield f"zone/{zone}/{level}", str(camera.counts[zone, level])
    for line in info.lines:
        for way in ("in", "out"):
            yield f"line/{line}/{way}", str(camera.line_totals.get((line, way), 0))
            for label in camera.layout.labels:
                total = camera.crossings.get((line, way, label), 0)
                yield f"crossings/{line}/{way}/{safe_name(label)}", str(int(total))
    pictures = [f"alert/{name}/snapshot" for name in info.alerts]
    for topic in [*pictures, "picture"] if camera.layout.has_picture else pictures:
        yield topic, camera.pictures.get(topic)
    for state in info.face_states:
        yield f"attention/{state}", "ON" if state in camera.face_states else "OFF"
    if info.named_labels:
        yield "names", json.dumps(camera.names, ensure_ascii=False)
    if info.reads_plates:
        yield "plates", json.dumps(camera.plates)
    for sensor, states in info.sensors.items():
        state = camera.sensors.get(sensor, UNKNOWN)
        yield f"state/{sensor}", state if state in states else UNKNOWN
    for switch, on in camera.switches.items():
        is_known = camera.layout.known or switch != "record"
        yield switch, ("ON" if on else "OFF") if is_known else None
    yield "status", camera.status
