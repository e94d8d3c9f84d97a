from lensflow.cluster.bundles import Bundler
from support.specs import camera_spec


def files_for(pipeline, monkeypatch):
    sent = []
    monkeypatch.setattr("ray.put", sent.extend)
    Bundler().pack(camera_spec(pipeline=pipeline))
    return {name.partition("_")[0] for name in sent if "detection" not in name}


def test_a_worker_is_sent_all_of_a_steps_models_and_none_that_it_will_not_run(
    mesh_models, monkeypatch
):
    assert files_for("attention", monkeypatch) == {"face", "geometry"}
    assert files_for("face-parsing", monkeypatch) == {"selfie"}
