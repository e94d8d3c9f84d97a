import os
import signal
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import cv2
import hypothesis
import pytest
import trustme

import lensflow
from lensflow.core.errors import DownloadError
from lensflow.models.loading import Loader
from lensflow.models.manifest import load_manifest
from lensflow.models.store import fetch_weights
from lensflow.tools.sample_clip import sample_clip
from support.command import Running
from support.media import write_video
from support.needs import missing, shared
from support.servers import Broker, CameraServer, Ntfy
from support.watch import Watch

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # for the tests that import it themselves
# In a shell's background job Ctrl-C is ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER", "LENSFLOW_WEB_TOKEN"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def face_clip():
    """The sample clip, with the detector that it takes to find its face."""
    try:
        fetch_weights(load_manifest("blazeface"))
        with suppress(pytest.skip.Exception):  # which a program gets with every face
            _fetch("face-mesh", "face-blendshapes")
        return sample_clip()
    except DownloadError as error:
        missing(str(error))


@pytest.fixture(scope="session")
def face(frames):
    return frames[0]


@pytest.fixture(scope="session")
def frames(face_clip):
    """All of the sample clip, enlarged."""
    results = lensflow.stream(face_clip, pipeline="none")
    return [cv2.resize(r.frame.bgr, (480, 360), interpolation=cv2.INTER_CUBIC) for r in results]


@pytest.fixture(scope="session")
def mesh_models(face_clip):
    _fetch("face-mesh", "face-blendshapes")


@pytest.fixture(scope="session")
def body_models():
    _fetch("blazepalm", "hand-landmarks", "blazepose", "pose-landmarks")


@pytest.fixture(scope="session")
def example_model():
    _fetch("dinov2-small")
    return fetch_weights(load_manifest("dinov2-small"))


def _fetch(*names):
    """Into the cache, from their publisher or else from the reference copies."""
    for manifest in map(load_manifest, names):
        try:
            fetch_weights(manifest)
        except DownloadError:
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("LENSFLOW_MODELS", str(shared("models")))
                try:
                    fetch_weights(manifest)
                except DownloadError as error:
                    missing(str(error))


@pytest.fixture
def reference_models(monkeypatch):
    monkeypatch.setenv("LENSFLOW_MODELS", str(shared("models")))


@pytest.fixture
def clip(tmp_path):
    """Twenty numbered frames, at 25 a second."""
    return write_video(tmp_path / "clip.mp4")


@pytest.fixture
def command(tmp_path):
    started = []

    def start(*arguments, **options):
        started.append(Running(tmp_path, arguments, **options))
        return started[-1]

    yield start
    for running in started:
        running.process.kill()
        running.process.wait()


@pytest.fixture
def broker(tmp_path):
    """Not yet started."""
    server = Broker(tmp_path)
    yield server
    server.stop()


@pytest.fixture
def cameras(tmp_path):
    """Not yet started."""
    server = CameraServer(tmp_path)
    yield server
    server.stop()


@pytest.fixture
def ntfy(tmp_path):
    """Not yet started."""
    server = Ntfy(tmp_path)
    yield server
    server.stop()


@pytest.fixture
def certificate(tmp_path):
    files = SimpleNamespace(**{n: tmp_path / f"{n}.pem" for n in ("ca", "cert", "key", "other_ca")})
    authority = trustme.CA()
    issued = authority.issue_cert("127.0.0.1", "localhost")
    authority.cert_pem.write_to_path(files.ca)
    issued.cert_chain_pems[0].write_to_path(files.cert)
    issued.private_key_pem.write_to_path(files.key)
    trustme.CA().cert_pem.write_to_path(files.other_ca)
    return files


@pytest.fixture
def web():
    yield from _serve()


@pytest.fixture
def secure_web(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate.cert, certificate.key)
    yield from _serve(context)


def _serve(tls=None):
    """An HTTP server. `pages` maps a path to its bytes, or to a function of the handler."""
    site = SimpleNamespace(pages={}, asked=[], closing=threading.Event())

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.asked.append(self.path)
            page = site.pages.get(self.path)
            if page is None:
                self.send_error(404)
            elif callable(page):
                page(self)
            else:
                self.send_response(200)
                self.send_header("Content-Length", str(len(page)))
                self.end_headers()
                self.wfile.write(page)

        def do_POST(self):
            self.body = self.rfile.read(int(self.headers["Content-Length"]))
            self.do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # a client that hangs up
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        site.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield site
        site.closing.set()
        server.shutdown()


@pytest.fixture
def watch():
    started = []
    yield lambda *sources, **flags: started.append(Watch(*sources, **flags)) or started[-1]
    for each in started:
        each.job.site.stop()
        each.job.site.finished.result(20)


@pytest.fixture
def without_model(monkeypatch):
    """Call it with a model's name, to make that one's download fail."""
    load, absent = Loader.runner, set()

    def runner(loader, model, *rest):
        if model.manifest.name in absent:
            raise DownloadError("Cannot download it.")
        return load(loader, model, *rest)

    monkeypatch.setattr(Loader, "runner", runner)
    return absent.add
