"""An ONVIF camera's discovery, device and media services, from ONVIF's specifications.

Like many real ones, it has a wrong clock, and names an address of its own that cannot be reached.
"""

import base64
import hashlib
import socket
import threading
import uuid
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.etree import ElementTree

_GROUP, _DISCOVERY_PORT = "239.255.255.250", 3702
_CLOCK_ERROR = timedelta(hours=-30)
_UNREACHABLE = "192.0.2.99"
_ENVELOPE = """<?xml version="1.0" encoding="UTF-8"?>
<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope"
 xmlns:a="http://schemas.xmlsoap.org/ws/2004/08/addressing"
 xmlns:d="http://schemas.xmlsoap.org/ws/2005/04/discovery"
 xmlns:dn="http://www.onvif.org/ver10/network/wsdl" xmlns:ter="http://www.onvif.org/ver10/error"
 xmlns:tds="http://www.onvif.org/ver10/device/wsdl" xmlns:tt="http://www.onvif.org/ver10/schema"
 xmlns:trt="http://www.onvif.org/ver10/media/wsdl">
<s:Header>{}</s:Header><s:Body>{}</s:Body></s:Envelope>"""
_NOT_AUTHORIZED = """<s:Fault><s:Code><s:Value>s:Sender</s:Value>
<s:Subcode><s:Value>ter:NotAuthorized</s:Value></s:Subcode></s:Code>
<s:Reason><s:Text xml:lang="en">Sender not authorized</s:Text></s:Reason></s:Fault>"""


def _tags(prefix, **values):
    return "".join(f"<{prefix}:{name}>{value}</{prefix}:{name}>" for name, value in values.items())


class OnvifCamera:
    """`profiles` are (view, path, width, height, codec), served by RTSP on that port."""

    def __init__(self, host, rtsp_port, profiles, login, *, secure=False):
        """If `secure`, it speaks HTTPS with `context`. With `moved_to` it only redirects."""
        self.refusals = self.logins = 0
        self.context = self.moved_to = None
        self._rtsp_port, self._profiles, self._login = rtsp_port, profiles, login
        camera = self

        class Handler(BaseHTTPRequestHandler):
            def setup(self):
                if secure:
                    self.request = camera.context.wrap_socket(self.request, server_side=True)
                super().setup()

            def do_POST(self):
                request = ElementTree.fromstring(
                    self.rfile.read(int(self.headers["Content-Length"]))
                )
                camera.logins += request.find(".//{*}Password") is not None
                if camera.moved_to:
                    self.send_response(302)
                    self.send_header("Location", camera.moved_to + self.path)
                    self.end_headers()
                    return
                body = camera._answer(request)
                content = _ENVELOPE.format("", body).encode()
                self.send_response(400 if body is _NOT_AUTHORIZED else 200)
                self.send_header("Content-Type", "application/soap+xml; charset=utf-8")
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer((host, 0), Handler)
        self._server.handle_error = lambda *_: None  # a client that refuses its certificate
        self.host, self.server = host, f"{host}:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def answer_probes(self):
        """Only inside a network namespace."""
        listener = socket.socket(type=socket.SOCK_DGRAM)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(("", _DISCOVERY_PORT))
        membership = socket.inet_aton(_GROUP) + socket.inet_aton(self.host)
        listener.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, membership)
        threading.Thread(target=self._match_probes, args=(listener,), daemon=True).start()

    def _match_probes(self, listener):
        scopes = "name/Front%20door", "hardware/Stand-in", "type/video_encoder"
        match = _tags("a", EndpointReference=_tags("a", Address=uuid.uuid4().urn)) + _tags(
            "d",
            Types="dn:NetworkVideoTransmitter",
            Scopes=" ".join(f"onvif://www.onvif.org/{scope}" for scope in scopes),
            XAddrs=" ".join(f"http://{s}/onvif/device_service" for s in ("[fe80::1]", self.server)),
            MetadataVersion=1,
        )
        while True:
            message, sender = listener.recvfrom(65_536)
            probe = ElementTree.fromstring(message)
            if "NetworkVideoTransmitter" in probe.findtext(".//{*}Probe/{*}Types", ""):
                header = _tags(
                    "a",
                    MessageID=uuid.uuid4().urn,
                    RelatesTo=probe.findtext(".//{*}MessageID"),
                    To="http://schemas.xmlsoap.org/ws/2004/08/addressing/role/anonymous",
                    Action="http://schemas.xmlsoap.org/ws/2005/04/discovery/ProbeMatches",
                )
                body = _tags("d", ProbeMatches=_tags("d", ProbeMatch=match))
                listener.sendto(_ENVELOPE.format(header, body).encode(), sender)

    def _answer(self, request):
        action, now = (
            request.find("{*}Body")[0].tag.partition("}")[2],
            datetime.now(UTC) + _CLOCK_ERROR,
        )
        if action == "GetSystemDateAndTime":
            time = _tags("tt", Hour=now.hour, Minute=now.minute, Second=now.second)
            date = _tags("tt", Year=now.year, Month=now.month, Day=now.day)
            clock = _tags(
                "tt",
                DateTimeType="Manual",
                DaylightSavings="false",
                UTCDateTime=_tags("tt", Time=time, Date=date),
            )
            return _tags("tds", GetSystemDateAndTimeResponse=_tags("tds", SystemDateAndTime=clock))
        if action == "GetServices":
            media = _tags(
                "tds",
                Namespace="http://www.onvif.org/ver10/media/wsdl",
                XAddr=f"http://{_UNREACHABLE}/onvif/media",
                Version=_tags("tt", Major=2, Minor=60),
            )
            return _tags("tds", GetServicesResponse=_tags("tds", Service=media))
        if not self._is_logged_in(request, now):
            self.refusals += 1
            return _NOT_AUTHORIZED
        if action == "GetProfiles":
            return _tags(
                "trt", GetProfilesResponse="".join(self._profile(*each) for each in self._profiles)
            )
        uri = f"rtsp://{_UNREACHABLE}:{self._rtsp_port}/{request.findtext('.//{*}ProfileToken')}"
        facts = _tags(
            "tt", Uri=uri, InvalidAfterConnect="false", InvalidAfterReboot="false", Timeout="PT0S"
        )
        return _tags("trt", GetStreamUriResponse=_tags("trt", MediaUri=facts))

    def _is_logged_in(self, request, now):
        fields = "Username", "Password", "Nonce", "Created"
        user, digest, nonce, created = (request.findtext(f".//{{*}}{each}", "") for each in fields)
        wanted = hashlib.sha1(
            base64.b64decode(nonce) + (created + self._login[1]).encode()
        ).digest()
        with suppress(ValueError):
            is_fresh = abs(datetime.fromisoformat(created).replace(tzinfo=UTC) - now) < timedelta(
                minutes=1
            )
            return is_fresh and (user, base64.b64decode(digest)) == (self._login[0], wanted)
        return False

    @staticmethod
    def _profile(view, path, width, height, codec):
        source = _tags("tt", Name=view, UseCount=1, SourceToken=view)
        size = _tags("tt", Width=width, Height=height)
        encoder = _tags("tt", Name=path, UseCount=1, Encoding=codec, Resolution=size, Quality=3)
        return f"""<trt:Profiles token="{path}"><tt:Name>{path}</tt:Name>
            <tt:VideoSourceConfiguration token="{view}">{source}</tt:VideoSourceConfiguration>
            <tt:VideoEncoderConfiguration token="{path}">{encoder}</tt:VideoEncoderConfiguration>
            </trt:Profiles>"""
