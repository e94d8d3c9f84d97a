"""`lensflow devices`, `pipelines`, `models list` and `models pull`."""

from __future__ import annotations

from collections.abc import Sequence

from lensflow.models.manifest import Manifest, load_manifest
from lensflow.models.store import fetch_weights, find_weights
from lensflow.system.bundled import bundled_names
from lensflow.system.terminal import print_table


def devices() -> None:
    from lensflow.inference.selection import list_devices
    from lensflow.sources.hardware import usable_decoders
    from lensflow.sources.webcam.devices import JOIN_THE_GROUP, list_webcams

    if webcams := list_webcams():
        print_table([("camera", "name"), *((each.source, each.description) for each in webcams)])
        if denied := [each.source for each in webcams if not each.permitted]:
            print(f"You have no permission to use {', '.join(denied)}. {JOIN_THE_GROUP}")
    else:
        print("No cameras are attached.")
    print()
    found = ((each.name, " ".join(each.precisions), each.description) for each in list_devices())
    print_table([("device", "precisions", "name"), *found])
    print(f"\nHardware decoders that can run here: {', '.join(usable_decoders()) or 'none'}")


def list_pipelines() -> None:
    from lensflow.config.recipe import load_recipe

    rows = [("pipeline", "main model", "what it does")]
    for recipe in map(load_recipe, bundled_names("pipelines")):
        choice = recipe.main.choice if recipe.main else None
        rows.append((recipe.name, (choice and choice.model) or "", recipe.file.description))
    print_table(rows)


def list_models() -> None:
    manifests = map(load_manifest, bundled_names("models"))
    rows = ((m.name, _whereabouts(m), m.description, m.licence) for m in manifests)
    print_table([("model", "weights", "what it does", "licence"), *rows])


def _whereabouts(manifest: Manifest) -> str:
    weights = find_weights(manifest)
    if weights is None:
        return "to convert" if isinstance(manifest.convert_from, str) else "to download"
    return "built in" if weights.parent == manifest.folder else "present"


def pull_models(names: Sequence[str]) -> None:
    for manifest in [load_manifest(name) for name in names]:
        print(f"{manifest.name}: {fetch_weights(manifest)}")
