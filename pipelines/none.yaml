version: 1
description: Only decode; for trying a source, or recording it.
paint: false
steps: []
