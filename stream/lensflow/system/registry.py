"""Every step, sink, model kind and engine by name: built in, or from a package's entry points.

To add a built-in one, write its module and give it a line here. Each is imported on first use.
"""

from __future__ import annotations

import pkgutil
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from lensflow.core.errors import describe, suggest

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint


class Registry:
    """The parts of one sort. Where two have one name, the built-in one is taken."""

    def __init__(self, what: str, group: str, built_in: Mapping[str, str]) -> None:
        """`built_in` gives each one's place within lensflow, as `module:Class`."""
        self._what = what
        self._group = group
        self._built_in = built_in

    def __contains__(self, name: str) -> bool:
        return name in self._built_in or name in self._entry_points()

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self._built_in, *self._entry_points()]))

    def built_in(self) -> dict[str, Any]:
        return {name: self.load(name) for name in self._built_in}

    def load(self, name: str) -> Any:
        """Import one. Raises ValueError, for the caller to place in the user's file."""
        if name in self._built_in:
            return pkgutil.resolve_name(f"lensflow.{self._built_in[name]}")
        entry_point = self._entry_points().get(name)
        if entry_point is None:
            raise ValueError(
                f"unknown {self._what} '{name}'. {suggest(name, self.names())} "
                "For another package's, install that package."
            )
        try:
            return entry_point.load()
        except Exception as error:
            raise ValueError(
                f"the {self._what} '{name}' failed to load: {describe(error)}. Reinstall it."
            ) from error

    def _entry_points(self) -> dict[str, EntryPoint]:
        from importlib.metadata import entry_points  # which is slow to import

        return {each.name: each for each in entry_points(group=self._group)}


STEPS = Registry(
    "step",
    "lensflow.steps",
    {
        "gate": "steps.detection.gate:MotionGate",
        "detect": "steps.detection.detect:Detect",
        "small-faces": "steps.detection.small_faces:FindSmallFaces",
        "turned-faces": "steps.detection.turned_faces:FindTurnedFaces",
        "track": "steps.tracking.track:TrackObjects",
        "motion": "steps.detection.motion:Motion",
        "events": "events.step:EventStep",
        "parse-faces": "steps.people.parse_faces:ParseFaces",
        "face-mesh": "steps.landmarks.face_mesh:FaceMesh",
        "hands": "steps.landmarks.hands:Hands",
        "pose": "steps.landmarks.pose:Pose",
        "blinks": "steps.landmarks.blinks:Blinks",
        "gestures": "steps.landmarks.gestures:Gestures",
        "map-faces": "steps.people.map_faces:MapFaces",
        "attention": "steps.people.attention:Attention",
        "segment": "steps.detection.segment:SegmentFrame",
        "segment-person": "steps.people.segment_person:SegmentPerson",
        "classify": "steps.detection.classify:Classify",
        "name-faces": "steps.recognition.name_faces:NameFaces",
        "name-objects": "steps.recognition.name_objects:NameObjects",
        "read-plates": "steps.recognition.read_plates:ReadPlates",
        "false-alarms": "steps.recognition.false_alarms:FalseAlarms",
        "states": "steps.recognition.states:States",
        "appearance": "steps.recognition.appearance:Appearance",
        "recolour": "steps.effects.retouch:Recolour",
        "smooth-skin": "steps.effects.retouch:SmoothSkin",
        "show-only": "steps.effects.backgrounds:ShowOnly",
        "blur-background": "steps.effects.backgrounds:BlurBackground",
        "replace-background": "steps.effects.backgrounds:ReplaceBackground",
        "low-light": "steps.effects.low_light:LowLight",
        "auto-frame": "steps.effects.auto_frame:AutoFrame",
        "overlay": "steps.effects.overlay:Overlay",
        "paint": "steps.effects.paint:Paint",
        "hide-faces": "steps.effects.hide_faces:HideFaces",
        "upscale": "steps.effects.upscale:Upscale",
        "geometry": "steps.geometry:Geometry",
    },
)

# The first that recognises the text of an `--output` takes it.
SINKS = Registry(
    "sink",
    "lensflow.sinks",
    {
        "standard-output": "sinks.raw_video:StandardOutputTarget",
        "virtual-camera": "sinks.virtual_camera:VirtualCameraTarget",
        "rtsp-stream": "sinks.rtsp:RtspTarget",
        "video-file": "sinks.video:VideoTarget",
        "picture-file": "sinks.pictures:PictureTarget",
        "picture-folder": "sinks.pictures:FolderTarget",
    },
)

# `models inspect` drafts a manifest for the first that recognises a network's tensors.
MODEL_KINDS = Registry(
    "kind",
    "lensflow.model_kinds",
    {
        "blazeface": "models.kinds.blaze:BlazeFace",
        "blazepalm": "models.kinds.blaze:BlazePalm",
        "blazepose": "models.kinds.blaze:BlazePose",
        "yunet": "models.kinds.yunet:YuNet",
        "boxes-and-labels": "models.kinds.boxes_and_labels:BoxesAndLabels",
        "yolov5": "models.kinds.ultralytics:Yolov5",
        "ssd": "models.kinds.ssd:Ssd",
        "yolox": "models.kinds.yolox:Yolox",
        "yolov8": "models.kinds.ultralytics:Yolov8",
        "rt-detr": "models.kinds.ultralytics:RtDetr",
        "yolo-end-to-end": "models.kinds.ultralytics:YoloEndToEnd",
        "face-mesh": "models.kinds.face_mesh:FaceMeshModel",
        "face-embedding": "models.kinds.face_embedding:FaceEmbedder",
        "image-embedding": "models.kinds.image_embedding:ImageEmbedder",
        "text-detector": "models.kinds.text:TextDetector",
        "text-reader": "models.kinds.text:TextReader",
        "hair": "models.kinds.hair:HairModel",
        "blendshapes": "models.kinds.face_mesh:BlendshapeModel",
        "hand-landmarks": "models.kinds.hand:HandModel",
        "pose-landmarks": "models.kinds.pose:PoseModel",
        "classifier": "models.kinds.classifier:Classifier",
        "upscaler": "models.kinds.upscaler:Upscaler",
        "segmentation": "models.kinds.segmentation:Segmenter",
    },
)

# By the device's name up to its dot, in lower case. OpenVINO is asked about any other name.
ENGINES = Registry(
    "engine",
    "lensflow.engines",
    {
        "cpu": "inference.openvino.engine:OpenVinoEngine",
        "ort": "inference.onnxruntime_engine:OnnxRuntimeEngine",
        "cuda": "inference.onnxruntime_engine:OnnxRuntimeEngine",
        "tensorrt": "inference.onnxruntime_engine:OnnxRuntimeEngine",
        "ascend": "inference.npu.ascend:AscendEngine",
        "cix": "inference.npu.cix:CixEngine",
    },
)
