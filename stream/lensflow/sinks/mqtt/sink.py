"""Results, statuses, availability and statistics on MQTT."""

from __future__ import annotations

import asyncio
import json
import logging
from collections import deque
from contextlib import suppress

import aiomqtt

from lensflow.core.backoff import Backoff
from lensflow.core.result import Result
from lensflow.core.stages import Sink
from lensflow.core.statistics import Intervals, Statistics
from lensflow.sinks.mqtt.connection import explain, new_client
from lensflow.sinks.mqtt.settings import MqttSettings

log = logging.getLogger("lensflow")

_WAITING_MESSAGES = 512
_FIRST_TRY_SECONDS = 1.0
_GOODBYE_SECONDS = 1.2


class MqttSink(Sink):
    """Nothing waits for the broker. While it is away, results and statistics are let go; the
    retained state is sent afresh on each connection."""

    name = "mqtt"
    lossless = False

    def __init__(self, settings: MqttSettings, statistics: Statistics) -> None:
        self._settings = settings
        self._tls = settings.tls_context()
        self._statistics = statistics
        self._counters = statistics.output(self.name)
        self._passing: deque[tuple[str, str]] = deque(maxlen=_WAITING_MESSAGES)
        self._ever_retained: set[str] = set()
        self._connected = False
        self._closing = False
        self._work = asyncio.Event()
        self._tried = asyncio.Event()

    async def open(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._intervals = Intervals(self._statistics)
        self._statistics.status_watchers.append(self._status_changed)
        self._connection = asyncio.create_task(self._stay_connected())
        self._reporter = asyncio.create_task(self._report_regularly())
        # A short file could be over before a broker that is there has answered.
        with suppress(TimeoutError):
            await asyncio.wait_for(self._tried.wait(), _FIRST_TRY_SECONDS)

    async def send(self, result: Result) -> None:
        if self._settings.results:
            if not self._connected or len(self._passing) == _WAITING_MESSAGES:
                self._counters.add_drop()
            self._pass_on(f"{result.frame.camera}/results", result.to_dict())

    async def close(self) -> None:
        self._statistics.status_watchers.remove(self._status_changed)
        self._reporter.cancel()
        self._pass_on("stats", self._intervals.read())
        self._closing = True
        self._work.set()
        await asyncio.wait([self._connection], timeout=_GOODBYE_SECONDS if self._connected else 0)
        self._connection.cancel()

    def _status_changed(self) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._work.set)

    def _pass_on(self, topic: str, payload: object) -> None:
        if self._connected:
            self._passing.append((topic, json.dumps(payload)))
            self._work.set()

    def _topic(self, name: str) -> str:
        return f"{self._settings.prefix}/{name}"

    async def _report_regularly(self) -> None:
        while True:
            await asyncio.sleep(self._settings.stats_interval)
            self._pass_on("stats", self._intervals.read())

    async def _stay_connected(self) -> None:
        backoff, last_fault, server = Backoff(), None, self._settings.address.server
        will = aiomqtt.Will(self._topic("available"), "offline", qos=1, retain=True)
        while not self._closing:
            try:
                async with new_client(self._settings, self._tls, will=will) as client:
                    log.info("Connected to the MQTT broker %s.", server)
                    backoff.reset()
                    last_fault = None
                    await self._serve(client)
            except Exception as error:
                if (fault := explain(error)) != last_fault:
                    log.warning("MQTT broker %s: %s Trying again meanwhile.", server, fault)
                last_fault = fault
                self._tried.set()
                await asyncio.sleep(backoff.next_wait())

    async def _serve(self, client: aiomqtt.Client) -> None:
        self._connected = True
        self._tried.set()
        try:
            async with asyncio.TaskGroup() as tasks:
                listener = tasks.create_task(self._listen(client))
                await self._publish(client)
                listener.cancel()
        finally:
            self._connected = False
            self._passing.clear()

    async def _listen(self, client: aiomqtt.Client) -> None:
        """This is the only call that notices a lost connection while there is nothing to send."""
        async for _ in client.messages:
            pass

    async def _publish(self, client: aiomqtt.Client) -> None:
        retained: dict[str, str] = {}
        await client.publish(self._topic("available"), "online", qos=1, retain=True)
        while True:
            self._work.clear()
            last_round = self._closing
            for topic, payload in self._state().items():
                if retained.get(topic) != payload:
                    await client.publish(self._topic(topic), payload, qos=1, retain=True)
                    retained[topic] = payload
            for _ in range(len(self._passing)):
                topic, payload = self._passing.popleft()
                await client.publish(self._topic(topic), payload)
            if last_round:
                break
            await self._work.wait()
        # The last will is only sent after an unclean end.
        await client.publish(self._topic("available"), "offline", qos=1, retain=True)

    def _state(self) -> dict[str, str]:
        """What the broker should be retaining. An empty payload clears a removed camera's."""
        cameras = self._statistics.cameras.copy()
        state = {f"{name}/status": camera.status for name, camera in cameras.items()}
        self._ever_retained.update(state)
        return dict.fromkeys(self._ever_retained, "") | state
