"""`lensflow devices`, `pipelines`, `models list` and `models pull`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from importlib.util import find_spec

from lensflow.core.bundled import bundled_names
from lensflow.models.manifest import Manifest, load_manifest
from lensflow.models.store import fetch_weights, find_weights


def print_table(rows: Iterable[Sequence[str]]) -> None:
    """Plain columns that are never wrapped or cut, so that they can be piped."""
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(
            "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        )


def devices() -> None:
    from av.codec.hwaccel import hwdevices_available

    from lensflow.inference.openvino.devices import list_devices
    from lensflow.sources.webcam_devices import JOIN_THE_GROUP, list_webcams

    if webcams := list_webcams():
        print_table([("camera", "name"), *((each.source, each.description) for each in webcams)])
        if denied := [each.source for each in webcams if not each.permitted]:
            print(f"You have no permission to use {', '.join(denied)}. {JOIN_THE_GROUP}")
    else:
        print("No cameras are attached.")
    print()
    found = ((each.name, " ".join(each.precisions), each.description) for each in list_devices())
    print_table([("device", "precisions", "name"), *found, *_other_devices()])
    print(f"\nHardware decoders in this FFmpeg: {', '.join(hwdevices_available()) or 'none'}")


def _other_devices() -> Iterator[tuple[str, str, str]]:
    """An installed runtime is no proof of a card: `lensflow bench --device NAME` is."""
    if find_spec("onnxruntime"):
        from lensflow.inference.onnxruntime_engine import runtime

        for provider in runtime("Listing devices").get_available_providers():
            name = provider.removesuffix("ExecutionProvider").upper()
            device = {"CPU": "ORT", "CUDA": name, "TENSORRT": name}.get(name, f"ORT.{name}")
            if name != "AZURE":  # which only calls a service
                yield (
                    device,
                    "f32 f16" if name == "TENSORRT" else "f32",
                    f"ONNX Runtime's {provider}",
                )
    for device, module in (("ASCEND", "ais_bench"), ("CIX", "libnoe")):
        if find_spec(module):
            yield device, "", f"{module} is installed"


def list_pipelines() -> None:
    from lensflow.config.recipe import load_recipe

    rows = [("pipeline", "main model", "what it does")]
    for recipe in map(load_recipe, bundled_names("pipelines")):
        choice = recipe.main.choice if recipe.main else None
        rows.append((recipe.name, choice.model if choice else "", recipe.description))
    print_table(rows)


def list_models() -> None:
    manifests = map(load_manifest, bundled_names("models"))
    rows = ((m.name, _whereabouts(m), m.description, m.licence) for m in manifests)
    print_table([("model", "weights", "what it does", "licence"), *rows])


def _whereabouts(manifest: Manifest) -> str:
    weights = find_weights(manifest)
    if weights is None:
        return "to convert" if manifest.convert_from else "to download"
    return "built in" if weights.parent == manifest.folder else "present"


def pull_models(names: Sequence[str]) -> None:
    for manifest in [load_manifest(name) for name in names]:
        print(f"{manifest.name}: {fetch_weights(manifest)}")
