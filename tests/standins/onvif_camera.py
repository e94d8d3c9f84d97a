"""An ONVIF camera's discovery, device and media services, from ONVIF's specifications.

Like many real ones, it has a wrong clock, and names an address of its own that cannot be reached.
"""

import base64
import hashlib
import re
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
 xmlns:trt="http://www.onvif.org/ver10/media/wsdl" xmlns:tr2="http://www.onvif.org/ver20/media/wsdl">
<s:Header>{}</s:Header><s:Body>{}</s:Body></s:Envelope>"""
_FAULT = """<s:Fault><s:Code><s:Value>s:Sender</s:Value>
<s:Subcode><s:Value>ter:{0}</s:Value></s:Subcode></s:Code>
<s:Reason><s:Text xml:lang="en">{0}</s:Text></s:Reason></s:Fault>"""
_NOT_AUTHORIZED, _UNKNOWN_CALL = map(_FAULT.format, ("NotAuthorized", "ActionNotSupported"))
_OPEN_CALLS = "GetSystemDateAndTime", "GetServices", "GetCapabilities"
_REALM, _NONCE = "Stand-in", "c3RhbmQtaW4"


def _tags(prefix, **values):
    return "".join(f"<{prefix}:{name}>{value}</{prefix}:{name}>" for name, value in values.items())


def _md5(*parts):
    return hashlib.md5(":".join(parts).encode()).hexdigest()


def _moment(time):
    clock = _tags("tt", Hour=time.hour, Minute=time.minute, Second=time.second)
    return _tags("tt", Time=clock, Date=_tags("tt", Year=time.year, Month=time.month, Day=time.day))


class OnvifCamera:
    """`profiles` are (video source, path, width, height, codec), served by RTSP on that port.

    With no `login` it needs none. `refusals` counts the wrong logins that it was sent.
    """

    # Its habits, which a test may give as keywords, or change at any time.
    takes = ("token",)  # the kinds of login: "token" and "digest"
    asks_for_digest = False  # though it may not take it
    refuses = "plainly"  # or "oddly", with a fault that names no cause, or "by hanging up"
    open_calls = _OPEN_CALLS  # which need no login
    lacks = ()  # calls, and "Media1" or "Media2". Only the latter describes H.265
    clock = "UTC"  # or "local", with a time zone
    video_sources = None  # their tokens, if not those of its profiles
    faulty = ()  # paths whose address it fails to give
    withheld = ()  # paths that this user may not see
    echoes_probes = False  # its answer has the probe's own MessageID

    def __init__(self, host, rtsp_port, profiles, login, *, secure=False, **habits):
        """If `secure`, it speaks HTTPS with `context`. With `moved_to` it only redirects."""
        self.refusals = self.logins = 0
        self.context = self.moved_to = None
        self._rtsp_port, self.profiles, self._login = rtsp_port, profiles, login
        vars(self).update(habits)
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
                body = camera._answer(request, self.path, self.headers.get("Authorization", ""))
                if body is _NOT_AUTHORIZED and camera.refuses == "by hanging up":
                    return
                if body is _NOT_AUTHORIZED and camera.refuses == "oddly":
                    body = _FAULT.format("Action")
                content = _ENVELOPE.format("", body).encode()
                if body is _NOT_AUTHORIZED and ("digest" in camera.takes or camera.asks_for_digest):
                    content, digest = b"", f'Digest realm="{_REALM}", qop="auth", nonce="{_NONCE}"'
                    self.send_response(401)
                    for challenge in (f'Basic realm="{_REALM}"', digest):
                        self.send_header("WWW-Authenticate", challenge)
                else:
                    self.send_response(400 if body.startswith("<s:Fault") else 200)
                self.send_header("Content-Type", "application/soap+xml; charset=utf-8")
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

            def date_time_string(self, timestamp=None):
                return super().date_time_string(camera._now().timestamp())

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        self._server = Server((host.strip("[]"), 0), Handler)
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
                probe_id = probe.findtext(".//{*}MessageID")
                header = _tags(
                    "a",
                    MessageID=probe_id if self.echoes_probes else uuid.uuid4().urn,
                    RelatesTo=probe_id,
                    To="http://schemas.xmlsoap.org/ws/2004/08/addressing/role/anonymous",
                    Action="http://schemas.xmlsoap.org/ws/2005/04/discovery/ProbeMatches",
                )
                body = _tags("d", ProbeMatches=_tags("d", ProbeMatch=match))
                listener.sendto(_ENVELOPE.format(header, body).encode(), sender)

    @staticmethod
    def _now():
        return datetime.now(UTC) + _CLOCK_ERROR

    def _answer(self, request, path, authorization):
        call = request.find("{*}Body")[0]
        namespace, _, action = call.tag.partition("}")
        service = (
            "Media2" if "ver20" in namespace else "Media1" if "media" in namespace else "device"
        )
        has_token = request.find(".//{*}Password") is not None
        if self._login and action not in self.open_calls:
            by_token = "token" in self.takes and self._has_token(request)
            if not (by_token or ("digest" in self.takes and self._has_digest(authorization, path))):
                self.refusals += has_token or bool(authorization)
                return _NOT_AUTHORIZED
        if {action, service} & set(self.lacks) or not path.startswith(f"/onvif/{service}"):
            return _UNKNOWN_CALL
        prefix = {"device": "tds", "Media1": "trt", "Media2": "tr2"}[service]
        content = getattr(self, re.sub("(?=[A-Z])", "_", action).lower())(call, prefix)
        is_fault = content.startswith("<s:Fault")
        return content if is_fault else _tags(prefix, **{f"{action}Response": content})

    def _has_token(self, request):
        fields = "Username", "Password", "Nonce", "Created"
        user, digest, nonce, created = (request.findtext(f".//{{*}}{each}", "") for each in fields)
        wanted = hashlib.sha1(base64.b64decode(nonce) + (created + self._login[1]).encode())
        with suppress(ValueError):
            age = abs(datetime.fromisoformat(created).replace(tzinfo=UTC) - self._now())
            is_right = (user, base64.b64decode(digest)) == (self._login[0], wanted.digest())
            return is_right and age < timedelta(minutes=1)
        return False

    def _has_digest(self, authorization, path):
        given = dict(re.findall(r'(\w+)="?([^",]*)', authorization))
        secret = _md5(self._login[0], _REALM, self._login[1])
        count, own = given.get("nc", ""), given.get("cnonce", "")
        return given.get("response") == _md5(secret, _NONCE, count, own, "auth", _md5("POST", path))

    def _get_system_date_and_time(self, *_):
        clock = _tags("tt", DateTimeType="Manual", DaylightSavings="false")
        clock += _tags("tt", TimeZone=_tags("tt", TZ="CST-8:00:00"))
        if self.clock == "UTC":
            clock += _tags("tt", UTCDateTime=_moment(self._now()))
        clock += _tags("tt", LocalDateTime=_moment(self._now() + timedelta(hours=8)))
        return _tags("tds", SystemDateAndTime=clock)

    def _get_services(self, *_):
        def service(name, version):
            namespace = f"http://www.onvif.org/{version}/media/wsdl"
            place = _tags("tds", Namespace=namespace, XAddr=f"http://{_UNREACHABLE}/onvif/{name}")
            return _tags("tds", Service=place + _tags("tds", Version=_tags("tt", Major=2, Minor=6)))

        services = {"Media1": "ver10", "Media2": "ver20"}
        return "".join(service(*each) for each in services.items() if each[0] not in self.lacks)

    def _get_capabilities(self, *_):
        media = _tags("tt", XAddr=f"http://{_UNREACHABLE}/onvif/Media1")
        return _tags("tds", Capabilities=_tags("tt", Media=media))

    def _get_video_sources(self, *_):
        facts = _tags("tt", Framerate=25, Resolution=_tags("tt", Width=2560, Height=1440))
        tokens = self.video_sources or dict.fromkeys(view for view, *_ in self.profiles)
        return "".join(f'<trt:VideoSources token="{t}">{facts}</trt:VideoSources>' for t in tokens)

    def _get_profiles(self, call, prefix):
        return "".join(self._profile(call, prefix, *each) for each in self.profiles)

    def _get_stream_uri(self, call, prefix):
        path = call.findtext("{*}ProfileToken")
        if path in (*self.faulty, *self.withheld):
            return _NOT_AUTHORIZED if path in self.withheld else _FAULT.format("Action")
        uri = f"rtsp://{_UNREACHABLE}:{self._rtsp_port}/{path}"
        if prefix == "tr2":
            return _tags("tr2", Uri=uri)
        facts = _tags(
            "tt", Uri=uri, InvalidAfterConnect="false", InvalidAfterReboot="false", Timeout="PT0S"
        )
        return _tags("trt", MediaUri=facts)

    @staticmethod
    def _profile(call, prefix, view, path, width, height, codec):
        """With no width, its encoder has no resolution."""
        source = _tags("tt", Name=view, UseCount=1, SourceToken=view)
        source += '<tt:Bounds x="0" y="0" width="2560" height="1440"/>'
        size = _tags("tt", Resolution=_tags("tt", Width=width, Height=height)) if width else ""
        encoder = _tags("tt", Name=path, UseCount=1, Encoding=codec) + size + _tags("tt", Quality=3)
        if prefix == "tr2":
            parts = _tags("tr2", VideoSource=source, VideoEncoder=encoder)
            content = _tags("tr2", Name=path, Configurations=parts if len(call) else "")
        else:
            content = _tags("tt", Name=path, VideoSourceConfiguration=source)
            content += "" if codec == "H265" else _tags("tt", VideoEncoderConfiguration=encoder)
        return f'<{prefix}:Profiles token="{path}">{content}</{prefix}:Profiles>'
