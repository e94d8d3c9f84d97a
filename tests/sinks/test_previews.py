import asyncio

import cv2
import numpy as np

from lensflow.sinks import previews
from support.media import number_of, numbered, result_of


async def test_a_frame_is_encoded_once_for_all_viewers_and_never_for_none(monkeypatch):
    encoded, encode = [], previews._encode
    monkeypatch.setattr(previews, "_encode", lambda *a: encoded.append(a) or encode(*a))
    shared = previews.Previews()
    for index in range(5):
        shared.post(result_of(numbered(index, (320, 240))))
    viewers = [asyncio.create_task(shared.following("door", 5, side)) for side in (40, 160, 80)]
    await asyncio.sleep(0)
    assert not encoded
    shared.post(result_of(numbered(5, (320, 240))))
    [preview] = {*await asyncio.gather(*viewers), await shared.following("door", 0, 100)}
    picture = cv2.imdecode(np.frombuffer(preview.jpeg, np.uint8), cv2.IMREAD_COLOR)
    assert (len(encoded), number_of(picture), picture.shape) == (1, 5, (120, 160, 3))
