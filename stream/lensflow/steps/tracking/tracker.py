"""Gives detections identities from frame to frame. All of its limits are in seconds.

The tracking libraries count frames, which breaks when frames are dropped, and bring in the GUI
build of OpenCV, which overwrites the headless one.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress

import cv2
import numpy as np

from lensflow.core.detection import Box, Detection
from lensflow.core.picture import Picture
from lensflow.core.transform import Floats
from lensflow.steps.tracking.evidence import Evidence
from lensflow.steps.tracking.stationary import (
    HIDDEN_SECONDS,
    SAME_PLACE,
    StationaryTimer,
    outlasts_an_outage,
    overlap,
)
from lensflow.vision.background import Background
from lensflow.vision.boxes import covered_part, iou, shared_part
from lensflow.vision.compositing import sampled

# Lengths are in units of the object's own size, the square root of its area.
_BOX_NOISE = 0.15
_FIRST_SPEED = 4.0  # a second; a walker makes about 2, a car across the view 10
_AGILITY = 0.22  # how much the speed wanders in a second
_AGILITY_BY_SPEED = 0.3  # and this share of the speed itself
_GROWTH_GAIN = 0.6
_WORST_FIT = 9.0
_STANDING_STILL = 0.6  # what an overlap with the latest box counts for, beside the predicted one
_APPEARANCE_WEIGHT = 20.0
_APPEARANCE_SECONDS = 0.5

_RELABELLING_LEAD = 2.0  # times the votes for the label that it was confirmed with
_MOST_CANDIDATES = 4  # weak boxes of one frame that are compared with the background
# For how long a weak box's place is not compared again, if it was foreground and if it was not.
_FOREGROUND_SECONDS, _BACKGROUND_SECONDS = 0.15, 0.5
_LEAST_OVERLAP = 0.3  # an IoU, below which only its looks and motion can give a box to a track
_EXPLAINED = 0.4  # the share of the smaller box, from which a weak one is part of a better one
_TOUCHING = 0.15  # the same, from which one object may hide a part of another
_DOUBT_SECONDS = 0.5  # an unconfirmed track is given up after this
_MOST_LOST, _WHERE_LOST = 16, 0.4  # ended tracks that are remembered; an IoU with the last box
_HOLD_SECONDS = 16.0  # the longest that a still scene keeps a track which the model does not see


def appearance_of(picture: Picture, box: Box) -> Floats:
    """Colour histograms of the box's upper and lower middle, as a unit vector."""
    left, top, right, bottom = box
    inset = (right - left) / 5
    edges = int(left + inset), int(top), math.ceil(right - inset), math.ceil(bottom)
    x, y, end_x, end_y = (min(max(e, 0), n) for e, n in zip(edges, picture.size * 2, strict=True))
    if x >= end_x or y >= end_y:
        return np.zeros(2 * 6**3, np.float32)
    small = sampled(picture, (12, 32), np.s_[y:end_y, x:end_x]).reshape(2, 16, 12, 3)
    halves = [cv2.calcHist([half], [0, 1, 2], None, [6] * 3, [0, 256] * 3) for half in small]
    appearance: Floats = np.sqrt(np.ravel(halves) / (12 * 32))
    return appearance


def _without_crowds(found: Sequence[Detection], sure: Sequence[Detection]) -> list[Detection]:
    """Without the wide boxes of a person that only surround several surer, smaller people."""

    def is_crowd(one: Detection) -> bool:
        left, top, right, bottom = one.box
        if one.label != "person" or right - left < bottom - top:
            return False
        rivals = [each.box for each in sure if each.label == "person" and each.score > one.score]
        inside = covered_part(np.reshape(rivals, (-1, 4)), np.array([one.box])) > _EXPLAINED
        return bool(inside.sum() >= 2)

    return [each for each in found if not is_crowd(each)]


def _centre_and_sides(box: Box) -> tuple[Floats, Floats]:
    corners = np.array(box)
    return (corners[:2] + corners[2:]) / 2, np.maximum(corners[2:] - corners[:2], 1)


class KalmanTrack:
    """A constant-velocity Kalman filter on the centre, with one covariance for both axes."""

    def __init__(
        self, found: Detection, appearance: Floats, now: float, evidence: Evidence
    ) -> None:
        self.last = found
        self.appearance = appearance
        self.evidence = evidence
        self.seen_at = self.alive_at = self.appearance_at = now
        self.misses = 0
        self.centre, self.sides = _centre_and_sides(found.box)
        self._velocity = np.zeros(2)
        self._growth = 0.0  # of the logarithm of its size, a second
        self._covariance = np.diag([_BOX_NOISE**2, _FIRST_SPEED**2])
        self._votes = {found.label: found.score}
        self.sightings = 1
        self.stationary_timer = StationaryTimer(found.box, now)
        self.hidden = False  # it is stationary, and thought to be there although it is not seen

    @property
    def confirmed(self) -> bool:
        return self.evidence.confirmed

    @property
    def mean_score(self) -> float:
        return sum(self._votes.values()) / self.sightings

    @property
    def box(self) -> Floats:
        return np.concatenate([self.centre - self.sides / 2, self.centre + self.sides / 2])

    @property
    def spread(self) -> float:
        """The variance of where the next detection will be."""
        return float(self._covariance[0, 0]) + _BOX_NOISE**2

    def predict(self, seconds: float) -> None:
        agility = _AGILITY + _AGILITY_BY_SPEED * math.sqrt(
            self._velocity @ self._velocity / self.sides.prod()
        )
        step = np.array([[1, seconds], [0, 1]])
        wander = np.array([[seconds**2 / 3, seconds / 2], [seconds / 2, 1]]) * seconds * agility**2
        # What approaches the camera grows, and speeds up in the picture by the square of that.
        growth = math.exp(self._growth * min(seconds, 0.5)) if self.misses < 2 else 1
        self.centre = self.centre + seconds * self._velocity * growth
        self.sides, self._velocity = self.sides * growth, self._velocity * growth**2
        self._covariance = step @ self._covariance @ step.T + wander

    def wait(self, now: float) -> None:
        """Keep it where it stood, for as long as it is out of sight."""
        self.centre, self.sides = _centre_and_sides(self.stationary_timer.box)
        self._velocity, self._growth = np.zeros(2), 0.0
        self._covariance = np.diag([_BOX_NOISE**2, _AGILITY**2])
        self.alive_at, self.hidden = now, True

    def correct(
        self,
        picture: Picture,
        found: Detection,
        appearance: Floats | None,
        now: float,
        *,
        strong: bool,
        overlapped: bool = False,
    ) -> None:
        centre, sides = _centre_and_sides(found.box)
        gain, surprise = self._covariance[:, 0] / self.spread, centre - self.centre
        self.centre = self.centre + gain[0] * surprise
        self._velocity = self._velocity + gain[1] * surprise
        self._covariance = self._covariance - np.outer(gain, self._covariance[0])
        grown = math.log(sides.prod() / self.sides.prod()) / 2
        self._growth = min(max(self._growth + _GROWTH_GAIN * min(gain[1], 3) * grown, -1.5), 1.5)
        self.sides = sides + (self.sides - sides) * math.exp((self.seen_at - now) / 0.2)
        # A weak box is often half hidden, and shows the colours of what hides it.
        if strong and appearance is not None:
            self.appearance = appearance + (self.appearance - appearance) * max(
                math.exp(self.appearance_at - now), 0.5
            )
            self.appearance_at = now
            self.appearance /= np.linalg.norm(self.appearance) or 1
        label = self._vote(found)
        self.stationary_timer.seen(picture, found.box, now)
        stationary = self.stationary_timer.stationary
        self.last = replace(found, label=label, track=self.last.track, stationary=stationary)
        self.evidence.add(self.last, now, strong=strong, overlapped=overlapped)
        self.hidden = False
        self.seen_at = self.alive_at = now
        self.misses = 0

    def resume(self, now: float) -> None:
        """After an outage, give the model as long to find it as if it had just been seen."""
        self.wait(now)
        self.seen_at, self.misses = now, 0
        self.stationary_timer.resume(now)

    def _vote(self, found: Detection) -> str:
        """Count a sighting, and return the label that its whole life speaks for."""
        self.sightings += 1
        self._votes[found.label] = self._votes.get(found.label, 0) + found.score
        best, own = max(self._votes, key=self._votes.__getitem__), self.last.label
        lead = _RELABELLING_LEAD if self.confirmed else 1
        return best if self._votes[best] > lead * self._votes[own] else own


class Tracker:
    def __init__(
        self,
        patience: float,
        new_number: Callable[[], int],
        background: Background | None = None,
    ) -> None:
        self.tracks: list[KalmanTrack] = []
        self._patience = patience
        self._new_number = new_number
        self.min_score = 0.5  # of the detector
        self._background = background
        self._lost: deque[KalmanTrack] = deque(maxlen=_MOST_LOST)
        self._now = 0.0
        self._verdicts: list[tuple[Box, bool, float]] = []  # whether foreground, and until when

    def update(
        self,
        picture: Picture,
        now: float,
        strong: Sequence[Detection],
        weak: Sequence[Detection],
        ignored: Sequence[Detection] = (),
    ) -> list[Detection]:
        """The detections that belong to credible tracks.

        A weak one may keep a track, but starts one only where it differs from the background.
        """
        for track in self.tracks:
            track.predict(now - self._now)
            track.misses += 1
        self._now = now
        if self._background:
            strong, weak = (_without_crowds(each, strong) for each in (strong, weak))
        leads = [*strong, *self._in_the_foreground(weak, [*strong, *ignored])]
        found = [*leads, *self._on_a_track([each for each in weak if each not in leads])]
        appearance = [appearance_of(picture, each.box) for each in found]
        owners = self._match(found, appearance, len(strong), len(leads))
        boxes = np.array([each.box for each in (*strong, *ignored)])
        for index, track in owners.items():
            is_strong, overlapped = index < len(strong), False
            if self._background and len(boxes) and not track.confirmed:
                shares = shared_part(np.array([found[index].box]), boxes)
                overlapped = int((shares > _TOUCHING).sum()) > is_strong
            track.correct(
                picture,
                found[index],
                appearance[index],
                now,
                strong=is_strong,
                overlapped=overlapped,
            )
        for index, each in enumerate(leads):
            if index not in owners and not self._is_a_double(each):
                first = replace(each, track=self._new_number())
                evidence = Evidence(
                    first,
                    now,
                    self.min_score,
                    self._background,
                    strong=index < len(strong),
                    since=self._came_at(each),
                )
                owners[index] = KalmanTrack(first, appearance[index], now, evidence)
                self.tracks.append(owners[index])
        for track in self.tracks:
            track.hidden = False
            if track.misses and track.stationary_timer.may_be_there(picture, now, track.seen_at):
                track.wait(now)
        self._expire()
        return [owners[n].last for n in sorted(owners) if owners[n].evidence.is_credible]

    def confirm_at(self, box: Box) -> None:
        """Take on trust the track that has stayed at this place."""
        for track in self.tracks:
            if track.sightings > 1 and overlap(track.last.box, box) > SAME_PLACE:
                track.evidence.confirm(self._now)

    def cut(self) -> None:
        """End every track. The scene is kept, since a light that goes out looks like a cut too."""
        self._lost += (track for track in self.tracks if track.confirmed)
        self.tracks = []

    def forget(self) -> None:
        self.tracks, self._verdicts = [], []
        self._lost.clear()
        if self._background:
            self._background.forget()

    def pause(self) -> None:
        self.tracks = [track for track in self.tracks if outlasts_an_outage(track.last)]

    def resume(self, now: float) -> None:
        self._now = now
        for track in self.tracks:
            track.resume(now)

    def is_plain(self, now: float, found: Sequence[Detection]) -> bool:
        """One object, right where it just was, whose looks are fresh: `carry_on` will do."""
        if self._background or len(found) != 1 or len(self.tracks) != 1 or self.tracks[0].misses:
            return False
        track, box = self.tracks[0], found[0].box
        reach = min(box[2] - box[0], box[3] - box[1]) / 8
        near = all(abs(new - old) < reach for new, old in zip(box, track.last.box, strict=True))
        return near and now - track.appearance_at < _APPEARANCE_SECONDS

    def carry_on(self, picture: Picture, now: float, found: Detection) -> list[Detection]:
        self.tracks[0].predict(now - self._now)
        self.tracks[0].correct(picture, found, None, now, strong=True)
        self._now = now
        return [self.tracks[0].last]

    def hold(self, now: float) -> list[Detection]:
        """Nothing has moved since the last update, so what was there just now still is."""
        held = []
        for track in self.tracks:
            lately = self._now - track.alive_at < min(1, self._patience) or not track.misses
            covered = track.hidden and track.stationary_timer.covered
            if lately and not covered and now - track.seen_at < _HOLD_SECONDS:
                track.alive_at = now
                held += [track.last] if track.evidence.is_credible else []
            elif track.hidden:
                track.alive_at = now
            else:
                track.misses += 1
        self._now = now
        self._expire()
        return held

    def _expire(self) -> None:
        # Frames that were never looked at say nothing, so it takes misses as well as time.
        ended = [
            track
            for track in self.tracks
            if track.misses >= 2
            and self._now - track.alive_at
            >= (self._patience if track.confirmed else _DOUBT_SECONDS)
        ]
        self.tracks = [track for track in self.tracks if track not in ended]
        self._lost += (track for track in ended if track.confirmed)

    def _came_at(self, found: Detection) -> float:
        """When whatever was lately lost at this place had come, if anything was.

        Someone who has lain still is in the recent background, but not in that from before.
        """
        return min(
            (
                track.evidence.came_at
                for track in self._lost
                if track.last.label == found.label
                and 0 <= self._now - track.alive_at < HIDDEN_SECONDS
                and overlap(track.last.box, found.box) > _WHERE_LOST
            ),
            default=math.inf,
        )

    def _is_a_double(self, found: Detection) -> bool:
        """Detectors often give one vehicle two boxes, as a car and as a truck."""
        seen = np.array([track.last.box for track in self.tracks if not track.misses])
        return bool(len(seen) and iou(np.array([found.box]), seen).max() > 0.75)

    def _in_the_foreground(
        self, weak: Sequence[Detection], others: Sequence[Detection]
    ) -> list[Detection]:
        """The best weak boxes on something that has come, and that no better box explains."""
        if not (self._background and weak):
            return []
        rivals = [*weak, *others]
        boxes, scores = np.array([f.box for f in rivals]), np.array([f.score for f in rivals])
        is_part = shared_part(boxes[: len(weak)], boxes) > _EXPLAINED
        explained = (is_part & (scores > scores[: len(weak), None])).any(1)
        alone = sorted(
            (weak[n] for n in np.flatnonzero(~explained).tolist()), key=lambda each: -each.score
        )
        self._verdicts = [each for each in self._verdicts if self._now < each[2]]
        return [each for each in alone[:_MOST_CANDIDATES] if self._is_foreground(each.box)]

    def _is_foreground(self, box: Box) -> bool:
        """The same post or chair gets a weak box in every frame, so verdicts are kept a moment."""
        assert self._background
        for earlier, verdict, _ in self._verdicts:
            if overlap(earlier, box) > SAME_PLACE:
                return verdict
        verdict = self._background.place_of(box).is_foreground
        seconds = _FOREGROUND_SECONDS if verdict else _BACKGROUND_SECONDS
        self._verdicts.append((box, verdict, self._now + seconds))
        return verdict

    def _on_a_track(self, weak: Sequence[Detection]) -> list[Detection]:
        if not (weak and self.tracks):
            return []
        near = self._overlaps(np.array([each.box for each in weak])).max(0) > _LEAST_OVERLAP
        return list(compress(weak, near))

    def _overlaps(self, boxes: Floats) -> Floats:
        """(tracks, boxes). A box that grows as it enters the frame throws the prediction off."""
        expected = np.array([track.box for track in self.tracks])
        latest = np.array([t.last.box if t.misses == 1 else t.box for t in self.tracks])
        return np.maximum(iou(expected, boxes), iou(latest, boxes) * _STANDING_STILL)

    def _match(
        self, found: Sequence[Detection], appearance: Sequence[Floats], strong: int, leads: int
    ) -> dict[int, KalmanTrack]:
        """Greedily, best fit first. Strong detections and credible tracks have first choice."""
        if not (found and self.tracks):
            return {}
        costs = self._costs(found, appearance, leads)
        is_doubtful = [not track.evidence.is_credible for track in self.tracks]
        pairs = sorted(
            zip(*np.nonzero(np.isfinite(costs)), strict=True),
            key=lambda pair: (pair[1] >= strong, is_doubtful[pair[0]], costs[pair]),
        )
        taken: dict[int, KalmanTrack] = {}
        for row, column in pairs:
            track = self.tracks[row]
            if column in taken or track in taken.values():
                continue
            if column < strong or track.evidence.admits(
                found[column], self._now, in_foreground=column < leads
            ):
                taken[int(column)] = track
        return taken

    def _costs(
        self, found: Sequence[Detection], appearance: Sequence[Floats], leads: int
    ) -> Floats:
        """(tracks, detections): a negative log-likelihood, or infinity for no match at all."""
        boxes = np.array([f.box for f in found])
        sides = np.maximum(boxes[:, 2:] - boxes[:, :2], 1)[None]
        own_sides = np.array([track.sides for track in self.tracks])[:, None]
        spread = np.array([[track.spread] for track in self.tracks])
        offsets = (boxes[:, :2] + boxes[:, 2:])[None] / 2 - [[t.centre] for t in self.tracks]
        distance = (offsets**2).sum(-1) / own_sides.prod(-1) / spread / 2
        reshaping = (np.log(sides / own_sides) ** 2).sum(-1) / (2 * 0.3**2)
        unlike = _APPEARANCE_WEIGHT * (
            1 - np.array([t.appearance for t in self.tracks]) @ np.array(appearance).T
        )
        misfit = distance + reshaping + unlike
        overlaps = self._overlaps(boxes)
        same_label = np.array([[t.last.label == f.label for f in found] for t in self.tracks])
        recent = np.array([[self._now - t.alive_at < 1 or t.misses == 1] for t in self.tracks])
        # A box that is still where it was keeps its track, even if the light has changed.
        possible = same_label & ((misfit < _WORST_FIT) | (recent & (overlaps > _LEAST_OVERLAP)))
        possible |= recent & (overlaps > 0.6)
        possible[:, leads:] &= overlaps[:, leads:] > _LEAST_OVERLAP
        unconfirmed = np.array([[not track.confirmed] for track in self.tracks])
        return np.where(possible, misfit + np.log(spread) + 2 * unconfirmed + ~same_label, np.inf)
