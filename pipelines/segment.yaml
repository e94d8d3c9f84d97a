version: 1
description: Give each pixel of the whole, letterboxed frame a class.
steps:
  - segment: {model: face-parser}
  - overlay
