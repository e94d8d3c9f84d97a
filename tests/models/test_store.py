import hashlib
import zipfile

import pytest

from lensflow.core.errors import ConfigError, DownloadError
from lensflow.models.manifest import StoredFile, load_manifest
from lensflow.models.store import fetch, fetch_weights, with_labels
from lensflow.system.bundled import bundled_names
from support.networks import onnx_colours

WEIGHTS = b"weights" * 50_000


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def stored(*sources):
    return [StoredFile(name="net.onnx", sha256=sha256(WEIGHTS), origins=sources)]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LENSFLOW_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("LENSFLOW_MODELS", raising=False)
    return tmp_path / "cache" / "models" / "net"


def test_sources_are_tried_in_order_and_the_file_is_kept(web, cache):
    web.pages["/good"] = WEIGHTS
    files = stored({"url": f"{web.url}/gone"}, {"url": f"{web.url}/good"})
    assert fetch("net", files).read_bytes() == WEIGHTS
    assert fetch("net", files) == cache / "net.onnx"
    assert web.asked == ["/gone", "/good"]


def test_a_sha384_vouches_for_a_download_as_well(web):
    web.pages.update({"/bad": b"x", "/good": WEIGHTS})
    origins = [{"url": f"{web.url}/{name}"} for name in ("bad", "good")]
    file = StoredFile(name="net.onnx", sha384=hashlib.sha384(WEIGHTS).hexdigest(), origins=origins)
    assert fetch("net", [file]).read_bytes() == WEIGHTS


def test_files_inside_one_archive_take_one_download_or_the_users_own_copy(
    web, tmp_path, monkeypatch
):
    with zipfile.ZipFile(path := tmp_path / "both.task", "w") as archive:
        archive.writestr("net.onnx", WEIGHTS)
        archive.writestr("other.onnx", b"other")
    web.pages["/both"] = path.read_bytes()
    origins = [{"url": f"{web.url}/both"}]
    inside = StoredFile(name=path.name, sha256=sha256(path.read_bytes()), origins=origins)

    def content(name):
        return fetch(name, [StoredFile(name=f"{name}.onnx", inside=inside)]).read_bytes()

    assert (content("net"), content("other")) == (WEIGHTS, b"other")
    with pytest.raises(DownloadError, match=r"Cannot take absent\.onnx out of"):
        content("absent")
    monkeypatch.setenv("LENSFLOW_CACHE", str(tmp_path / "empty"))
    monkeypatch.setenv("LENSFLOW_MODELS", str(tmp_path))
    assert content("net") == WEIGHTS
    assert web.asked == ["/both"]


def cut_short(handler):
    handler.send_response(200)
    handler.send_header("Content-Length", str(len(WEIGHTS)))
    handler.end_headers()
    handler.wfile.write(WEIGHTS[:1000])


@pytest.mark.parametrize(("page", "cause"), [(None, "404"), (b"x", "checksum"), (cut_short, "")])
def test_a_failed_download_leaves_nothing_and_says_where_the_file_goes(web, cache, page, cause):
    web.pages["/net"] = page
    with pytest.raises(DownloadError) as raised:
        fetch("net", stored({"url": f"{web.url}/net"}))
    assert all(part in str(raised.value) for part in (f"{web.url}/net", str(cache), cause))
    assert list(cache.iterdir()) == []


def test_a_damaged_cache_is_mended(web):
    web.pages["/net"] = WEIGHTS
    files = stored({"url": f"{web.url}/net"})
    fetch("net", files).write_bytes(b"rot")
    assert fetch("net", files).read_bytes() == WEIGHTS


def test_the_users_own_file_comes_first_and_is_trusted(web, tmp_path, monkeypatch, caplog):
    (tmp_path / "net.onnx").write_bytes(b"fine-tuned")
    monkeypatch.setenv("LENSFLOW_MODELS", f"{tmp_path / 'absent'}:{tmp_path}")
    assert fetch("net", stored({"url": f"{web.url}/net"})) == tmp_path / "net.onnx"
    assert "differs from the published file" in caplog.text
    assert web.asked == []


def test_a_file_is_taken_out_of_a_wheel_for_another_platform(tmp_path, monkeypatch):
    path = tmp_path / "holder-1.0-cp311-cp311-win_amd64.whl"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("holder/net.onnx", WEIGHTS)
        archive.writestr("holder-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\n")
        metadata = "Metadata-Version: 2.1\nName: holder\nVersion: 1.0\n"
        archive.writestr("holder-1.0.dist-info/METADATA", metadata)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    wheel = {"requirement": "holder==1.0", "platform": "win_amd64", "member": "holder/net.onnx"}
    with pytest.raises(DownloadError, match="checksum"):
        fetch("net", stored({"wheel": {**wheel, "sha256": "0" * 64}}))
    good = {"wheel": {**wheel, "sha256": sha256(path.read_bytes())}}
    assert fetch("net", stored(good)).read_bytes() == WEIGHTS


@pytest.mark.parametrize("name", bundled_names("models"))
def test_built_in_manifests_state_a_licence_and_files(name):
    manifest = load_manifest(name)
    assert manifest.licence != "not stated"
    assert all(
        (file.inside or file).origins
        or manifest.convert_from
        or (manifest.folder / file.name).exists()
        for file in manifest.files
    )


def test_a_manifest_cannot_download_to_outside_the_cache(tmp_path):
    file = f"{{name: ../x, sha256: {'a' * 64}, origins: [{{url: 'http://127.0.0.1/x'}}]}}"
    path = tmp_path / "m.yaml"
    path.write_text(f"kind: blazeface\ninput: {{size: 8x8}}\nlabels: [face]\nfiles:\n- {file}\n")
    with pytest.raises(ConfigError, match=r"line 5.*without folders"):
        load_manifest(str(path))


@pytest.mark.parametrize(
    ("kind", "inputs", "more", "message"),
    [
        (
            "yolox",
            "",
            "mask_format: labels",
            "line 4: unknown key 'mask_format'",
        ),
        ("ssd", "fovea: 1", "", "line 2: unknown key 'fovea'"),
        ("blazeface", "face_margin: 1", "", "unknown key 'face_margin'"),
        ("classifier", "smaller_sizes: 8x4", "", "'smaller_sizes' has no effect"),
        ("classifier", "crop: 0.875", "", "'crop' has no effect with 'fit: centre'"),
        ("ssd", "fit: stretch, pad: 0", "", "'pad' has no effect with 'fit: stretch'"),
        ("upscaler", "", "upscaling: {scale: 2}", "unknown key 'labels'"),
        ("yunet", "", "outputs: [a]", "'outputs' has no effect"),
        ("yolox", "", "license: MIT", "Did you mean 'licence'"),
    ],
)
def test_a_key_that_nothing_would_read_is_refused(tmp_path, kind, inputs, more, message):
    path = tmp_path / "m.yaml"
    path.write_text(f"kind: {kind}\ninput: {{size: 8x8, {inputs}}}\nlabels: [a]\n{more}\n")
    with pytest.raises(ConfigError, match=message):
        load_manifest(str(path))


def test_other_weights_take_their_labels_from_the_models_own_files(tmp_path, cache):
    cache.mkdir(parents=True)
    (cache / "net.onnx").touch()
    (cache / "names.txt").write_text("cat\ndog\n")
    (tmp_path / "net.yaml").write_text(
        "kind: classifier\ninput: {size: 8x8}\nlabels_file: names.txt\n"
        "files: [{name: net.onnx}, {name: names.txt}]\n"
    )
    manifest = load_manifest(str(tmp_path / "net.yaml"))
    assert with_labels(manifest, tmp_path / "small.xml").labels == ("cat", "dog")


def test_a_conversion_is_reused_only_for_the_same_original(tmp_path):
    def converted(folder):
        (folder / "net.yaml").write_text(
            "kind: segmentation\ninput: {size: 32x32}\nlabels: 3\nconvert_from: m.onnx\n"
            "files: [{name: net.xml}, {name: net.bin}]\n"
        )
        path = fetch_weights(load_manifest(str(folder / "net.yaml")))
        return path, path.stat().st_mtime_ns

    for folder in (a := tmp_path / "a", b := tmp_path / "b"):
        folder.mkdir()
        onnx_colours(folder / "m.onnx")
    first = converted(a)
    assert converted(b) != first == converted(a)
    onnx_colours(a / "m.onnx", then=[("Relu", ["y"], "z", {})])
    assert converted(a) != first
