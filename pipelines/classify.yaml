version: 1
description: Name what each whole frame shows.
steps:
  - classify: {model: resnet-50, top: 3}
