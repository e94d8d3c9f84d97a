"""Asks an ONVIF device for its channels, and for the RTSP addresses of their streams."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from lensflow.sources.network import onvif_profiles as profiles
from lensflow.sources.network.onvif_device import MEDIA1, MEDIA2, CallError, OnvifDevice
from lensflow.sources.network.onvif_profiles import Profile
from lensflow.system.address import Address

_STREAM_SETUP = {"Stream": "RTP-Unicast", "Transport": {"Protocol": "RTSP"}}
_NO_VIDEO = "it offers no video. Check that its camera is connected, and works in its own app."


class Channels:
    """`sources` has the token of each channel's video source, by the channel's number."""

    def __init__(self, device: OnvifDevice, camera: Address) -> None:
        self.sources: dict[int, str] = {}
        self._device, self._camera = device, camera
        self._media1: list[Profile] = []
        self._media2: list[Profile] = []

    async def read(self) -> None:
        device = self._device
        await device.set_clock()
        await device.find_services()
        ask = device.optional if MEDIA2 in device.urls else device.call
        if MEDIA1 in device.urls:
            answer = await ask(MEDIA1, "GetProfiles")
            self._media1 = [profiles.media1_profile(each) for each in answer or () if each]
        if MEDIA2 in device.urls:
            ask = device.optional if self._media1 else device.call
            answer = await ask(MEDIA2, "GetProfiles", Type=["All"])
            self._media2 = list(map(profiles.media2_profile, answer or ()))
        answer = await device.optional(MEDIA1, "GetVideoSources")
        listed = [token for each in answer or () if (token := getattr(each, "token", None))]
        self.sources = profiles.number_sources(listed, [*self._media1, *self._media2])

    def listed_at(self, number: int) -> str | None:
        """The video source at that place among those of the profiles that Media1 describes."""
        sources = dict.fromkeys(each.video_source for each in self._media1 if each.codec)
        return dict(enumerate(sources, 1)).get(number)

    async def main_and_sub(self, source: str) -> tuple[Profile, Profile]:
        usable = []
        for profile in profiles.candidates(source, self._media1, self._media2):
            with suppress(CallError):
                if profile.codec or await self.address_of(profile):
                    usable.append(profile)
        if not usable:
            raise CallError(_NO_VIDEO)
        return profiles.main_and_sub(usable)

    async def address_of(self, profile: Profile) -> Address:
        """With the login, and on the host that the user named, whatever host the device names."""
        token = profile.token
        in_media2 = any(each.token == token for each in self._media2)
        if not in_media2 or any(each.token == token and each.codec for each in self._media1):
            try:
                answer = await self._device.call(
                    MEDIA1, "GetStreamUri", StreamSetup=_STREAM_SETUP, ProfileToken=token
                )
                return self._on_its_host(getattr(answer, "Uri", None))
            except CallError:
                if not in_media2:
                    raise
        uri = await self._device.call(MEDIA2, "GetStreamUri", Protocol="RTSP", ProfileToken=token)
        return self._on_its_host(uri)

    def _on_its_host(self, uri: str | None) -> Address:
        try:
            named = Address.parse(uri or "", ("rtsp", "rtsps"))
        except ValueError:
            raise CallError(_NO_VIDEO) from None
        camera = self._camera
        return replace(named, host=camera.host).with_login(camera.username, camera.password)
