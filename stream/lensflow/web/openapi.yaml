openapi: 3.1.0
info:
  title: lensflow
  description: >-
    Cameras, events, counts and recordings of one site. Routes under /page are the page's own, and
    may change. A time is ISO 8601; without an offset, it is in the site's time zone.
  license: {name: Apache-2.0, identifier: Apache-2.0}
servers: [{url: ".."}]
security: [{bearer: []}, {basic: []}, {query: []}, {}]
paths:
  /healthz:
    get:
      summary: Whether the process is alive
      security: []
      responses: {"200": {description: It is.}}
  /metrics:
    get:
      summary: Metrics for Prometheus
      responses: {"200": {description: The text format., content: {text/plain: {}}}}
  /api/openapi.json:
    get:
      summary: This description
      responses: {"200": {description: OpenAPI 3.1., content: &json {application/json: {schema: {type: object}}}}}
  /api/stats:
    get:
      summary: Each camera's status, counts and rates
      responses: {"200": {description: "The statistics, with the rates of the last two seconds.", content: *json}}
  /api/events:
    get:
      summary: Search the events
      parameters:
        - &camera {name: camera, in: query, schema: {type: string}}
        - &label {name: label, in: query, schema: {type: string}}
        - &zone {name: zone, in: query, schema: {type: string}}
        - {name: type, in: query, schema: {type: string}}
        - {name: object_id, in: query, schema: {type: string}}
        - {name: q, in: query, description: "Words in its visit's label, name, plate, colour or description.", schema: {type: string}}
        - &after {name: after, in: query, description: From this time on., schema: {type: string}}
        - &before {name: before, in: query, description: Until just before this time., schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
        - {name: offset, in: query, schema: {type: integer, minimum: 0, default: 0}}
      responses:
        "200":
          description: Newest first.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Event"}}}}
        "400": &bad {description: "A parameter is unknown, or its value cannot be read. The text says why."}
  /api/visits:
    get:
      summary: Search the visits, or find those that are like one
      parameters:
        - *camera
        - *label
        - *zone
        - &type {name: type, in: query, description: Only visits with an event of this type., schema: {type: string}}
        - &words {name: q, in: query, description: "Words in the label, name, plate, colour or description.", schema: {type: string}}
        - &visit {name: object_id, in: query, description: Only that visit., schema: {type: string}}
        - {name: unseen, in: query, description: Only visits that nobody has seen., schema: {type: boolean}}
        - {name: like, in: query, description: The `object_id` of a visit to compare the others with., schema: {type: string}}
        - *after
        - *before
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 200, default: 30}}
      responses:
        "200":
          description: Newest first, or with `like` the most alike first.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  properties:
                    event: {$ref: "#/components/schemas/Event"}
                    events: {type: array, description: "Its latest 50, newest first.", items: {$ref: "#/components/schemas/Event"}}
                    likeness: {type: number, description: "With `like`: from 0 to 1, which is for the same name or plate."}
                    seen: {type: boolean}
        "400": *bad
  /api/unseen:
    get:
      summary: Count the visits that nobody has seen
      parameters: [*camera, *label, *zone, *type, *words, *after, *before]
      responses:
        "200":
          description: Of those that match.
          content:
            application/json:
              schema:
                type: object
                properties:
                  count: {type: integer, maximum: 99}
                  more: {type: boolean, description: There are more than that.}
                  through: {type: integer, description: For /api/seen.}
        "400": *bad
  /api/seen:
    post:
      summary: Mark the visits that match as seen
      parameters: [*camera, *label, *zone, *type, *words, *visit, *after, *before]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                through: {type: integer, description: From /api/unseen. Visits that have begun or raised an alert since then stay unseen.}
      responses:
        "204": {description: They are marked.}
        "400": *bad
        "403": {description: The token is only for viewing.}
        "503": {description: The database cannot be written.}
  /api/set-aside:
    get:
      summary: The events that a webhook or the broker refused
      responses:
        "200":
          description: The latest first.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  properties:
                    destination: {type: string, description: Its name in the statistics.}
                    error: {type: string}
                    time: {type: string, description: When it was last refused.}
                    event: {$ref: "#/components/schemas/Event"}
  /api/set-aside/resend:
    post:
      summary: Give each of those events another try
      responses:
        "202": {description: "They will be sent. `events` is their number."}
        "403": {description: The token is only for viewing.}
  /api/counts:
    get:
      summary: Line crossings and zone visits, by the hour or the day
      parameters:
        - *camera
        - *label
        - *zone
        - {name: line, in: query, schema: {type: string}}
        - {name: direction, in: query, schema: {enum: [in, out]}}
        - *after
        - *before
        - {name: by, in: query, schema: {enum: [hour, day], default: hour}}
        - {name: format, in: query, schema: {enum: [json, csv], default: json}}
      responses:
        "200":
          description: Oldest first. A period in which nothing happened has no row.
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Count"}}}
            text/csv: {}
        "400": *bad
  /api/cameras:
    get:
      summary: The cameras in the configuration file
      responses:
        "200":
          description: The file as it is now.
          content:
            application/json:
              schema:
                type: object
                properties:
                  defaults: &settings {$ref: "#/components/schemas/Camera"}
                  cameras:
                    type: object
                    additionalProperties:
                      type: object
                      properties:
                        settings: *settings
                        locked: {description: Its keys that only the file can change., type: array, items: {type: string}}
                        version: {description: Its ETag., type: string}
        "403": &forbidden {description: "The token is only for viewing, the site is read-only, or another site's page asked."}
  /api/cameras/{camera}:
    parameters: [&name {name: camera, in: path, required: true, schema: {type: string}}]
    get:
      summary: One camera's settings
      responses:
        "200": &stored
          description: As they are written, with *** for each secret.
          headers: {ETag: {schema: {type: string}}}
          content: {application/json: {schema: *settings}}
        "403": *forbidden
        "404": &missing {description: There is no such thing. The text says more.}
    put:
      summary: Add or replace a camera, save the file, and apply it
      description: Keys that are left out are removed, unless they are locked. What is sent back as it was shown is kept.
      parameters:
        - &version {name: If-Match, in: header, description: The ETag that this is to replace., schema: {type: string}}
        - {name: If-None-Match, in: header, description: With * it only adds., schema: {type: string}}
      requestBody: {required: true, content: {application/json: {schema: *settings}}}
      responses:
        "200": *stored
        "403": *forbidden
        "409": &conflict
          description: The camera has been changed in the file meanwhile.
          content: &faults {application/json: {schema: {$ref: "#/components/schemas/Faults"}}}
        "412": *conflict
        "422": &refused {description: Nothing has changed., content: *faults}
    delete:
      summary: Remove a camera. Its history stays
      parameters: [*version]
      responses: {"204": {description: It is gone.}, "403": *forbidden, "404": *missing, "409": *conflict, "412": *conflict, "422": *refused}
  /api/cameras/{camera}/rename:
    parameters: [*name]
    post:
      summary: Give a camera another name, save the file, and apply it
      parameters: [*version]
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [name], properties: {name: {type: string}}}}}}
      responses: {"204": {description: It has that name.}, "403": *forbidden, "404": *missing, "409": *conflict, "412": *conflict, "422": *refused}
  /api/cameras/{camera}/effect:
    parameters: [*name]
    get:
      summary: A running camera's effect
      responses: &effect
        "200": {description: The effect as it is now., content: {application/json: {schema: {$ref: "#/components/schemas/Effect"}}}}
        "403": *forbidden
        "404": *missing
        "422": *refused
    patch:
      summary: Change the effects or their options, until the next start
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                pipeline: {description: "An effect, or a list of them, in the place of all that are on."}
                add: {description: "An effect to switch on, or that is on. The options are for it alone.", type: string}
                remove: {description: An effect to switch off., type: string}
              additionalProperties: {description: An option's new value.}
            example: {pipeline: blur-background, strength: 0.8}
      responses: *effect
  /api/cameras/{camera}/effect/background:
    parameters: [*name]
    put:
      summary: Replace the background with a picture of up to 30 MB
      requestBody: {required: true, content: {image/*: {}}}
      responses: *effect
  /api/cameras/{camera}/effect/save:
    parameters: [*name]
    post:
      summary: Write the present effect to the configuration file
      responses: *effect
  /api/cameras/{camera}/switches:
    parameters: [*name]
    get:
      summary: Whether a camera is on, is armed, and saves video
      responses: &switches
        "200":
          description: The switches as they are now.
          content: &positions
            application/json:
              schema: {type: object, properties: {enabled: {type: boolean}, alerts: {type: boolean}, record: {type: boolean}}}
        "400": *bad
        "403": *forbidden
        "404": *missing
    patch:
      summary: Set some of those switches, across restarts
      requestBody: {required: true, content: *positions}
      responses: *switches
  /api/cameras/{camera}/trigger:
    parameters: [*name]
    post:
      summary: Raise an event of type trigger, with a snapshot and a clip
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, properties: {label: {type: string, maxLength: 64}}, additionalProperties: {description: Goes into the event's data.}}
            example: {label: doorbell}
      responses: {"202": {description: It is being raised.}, "400": *bad, "403": *forbidden, "404": *missing}
  /api/mode:
    get:
      summary: The site's mode, and those that it can have
      responses: &mode
        "200":
          description: The mode as it is now.
          content: {application/json: {schema: {type: object, properties: {mode: {type: string}, modes: {type: array, items: {type: string}}}}}}
        "400": *bad
        "403": *forbidden
    put:
      summary: Set the site's mode, across restarts
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [mode], properties: {mode: {type: string}}}}}}
      responses: *mode
  /api/settings:
    get:
      summary: The site's retention, time zone, modes and public_url
      responses: &site
        "200":
          description: The file as it is now.
          content:
            application/json:
              schema:
                type: object
                properties:
                  settings: &site_keys {$ref: "#/components/schemas/Site"}
                  in_effect: *site_keys
                  flagged: &flagged {description: The keys that a flag or the calling program overrides., type: array, items: {type: string}}
                  after_restart: {description: The keys whose value in the file is not yet in effect., type: array, items: {type: string}}
        "403": *forbidden
        "422": *refused
    patch:
      summary: Change some of those settings, save the file, and apply it
      description: A key that is null is removed from the file.
      requestBody: {required: true, content: {application/json: {schema: *site_keys, example: {record_days: 7, time_zone: Europe/Berlin}}}}
      responses: *site
  /api/destinations:
    get:
      summary: The webhooks and the broker in the configuration file
      responses:
        "200":
          description: The file as it is now.
          content:
            application/json:
              schema:
                type: object
                properties:
                  webhooks: {type: object, additionalProperties: &destination {$ref: "#/components/schemas/Destination"}}
                  mqtt: {oneOf: [*destination, {type: "null"}]}
                  flagged: *flagged
        "403": *forbidden
  /api/webhooks/{name}:
    parameters: [&webhook_name {name: name, in: path, required: true, schema: {type: string}}]
    put:
      summary: Add or replace a webhook, save the file, and apply it
      description: &replacing Keys that are left out are removed, unless they are locked. What is sent back as it was shown is kept.
      parameters: &conditions [*version, {name: If-None-Match, in: header, description: With * it only adds., schema: {type: string}}]
      requestBody: &webhook {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Webhook"}}}}
      responses: &saved
        "200": {description: As it is stored., content: {application/json: {schema: *destination}}}
        "403": *forbidden
        "412": &changed {description: It has been changed meanwhile., content: *faults}
        "422": *refused
    delete:
      summary: Remove a webhook
      parameters: [*version]
      responses: &removed {"204": {description: It is gone.}, "403": *forbidden, "404": *missing, "412": *changed, "422": *refused}
  /api/webhooks/{name}/test:
    parameters: [*webhook_name]
    post:
      summary: Send a test alert to a webhook
      description: &trying The body is as for PUT, and is not saved. With {} the stored settings are tried.
      requestBody: *webhook
      responses: &tried
        "200":
          description: What came of it.
          content: {application/json: {schema: {type: object, properties: {taken: {type: boolean}, message: {type: string}}}}}
        "403": *forbidden
        "404": *missing
        "422": *refused
  /api/mqtt:
    put:
      summary: Add or replace the broker, save the file, and apply it
      description: *replacing
      parameters: *conditions
      requestBody: &broker {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Broker"}}}}
      responses: *saved
    delete:
      summary: Remove the broker
      parameters: [*version]
      responses: *removed
  /api/mqtt/test:
    post:
      summary: Connect to the broker, and publish a test alert to PREFIX/test
      description: *trying
      requestBody: *broker
      responses: *tried
  /api/known:
    get:
      summary: The examples in the known folder, and the faults of those that are not used
      responses: &known
        "200": {description: The folder as it is now., content: {application/json: {schema: {$ref: "#/components/schemas/Known"}}}}
        "403": *forbidden
        "404": *missing
        "422": *refused
  /api/known/examples/{example}:
    parameters: [{name: example, in: path, required: true, description: Its id., schema: &text {type: string}}]
    get:
      summary: An example's picture, with its camera's privacy mask
      responses: {"200": {description: A picture., content: {image/jpeg: {}}}, "403": *forbidden, "404": *missing}
    delete:
      summary: Delete one example
      responses: *known
  /api/known/faces/{name}:
    parameters: [&who {name: name, in: path, required: true, schema: *text}]
    post:
      summary: Add a photograph of a person, of up to 30 MB
      parameters: &part
        - {name: area, in: query, description: "The part to keep: left,top,right,bottom, in fractions.", schema: *text}
        - {name: camera, in: query, description: "Of which it is a frame, and whose privacy mask then applies.", schema: *text}
      requestBody: &photograph {required: true, content: {image/*: {}}}
      responses: *known
  /api/known/objects/{name}:
    parameters: [*who]
    post:
      summary: Add a photograph of an animal or a thing, of up to 30 MB
      parameters: *part
      requestBody: *photograph
      responses: *known
  /api/known/plates/{name}:
    parameters: [*who]
    post:
      summary: Add a number plate
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [plate], properties: {plate: *text}}}}}
      responses: *known
  /api/known/names/{name}:
    parameters: [*who]
    delete:
      summary: Forget a name, with its examples, and take it out of the stored events
      responses: *known
  /api/known/visits/{object_id}:
    parameters: [{name: object_id, in: path, required: true, schema: *text}]
    post:
      summary: Name a visit's person, vehicle or object, or mark it as a false alarm
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, description: One of the two., properties: {name: *text, nothing: {const: true}}}
            example: {name: Anna}
      responses: *known
  /api/known/states/{camera}:
    parameters: [*name]
    post:
      summary: Add the camera's present picture as an example of a sensor's state
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [sensor, state]
              properties:
                sensor: *text
                state: *text
                area: &box {description: "Left, top, right and bottom, in fractions of the frame.", type: array, items: {type: number}}
            example: {sensor: garage, state: open, area: [0.1, 0.3, 0.5, 0.9]}
      responses: *known
  /api/discovery:
    post:
      summary: Search the network for ONVIF cameras, for three seconds
      responses:
        "200":
          description: Those that answered.
          content:
            application/json:
              schema: {type: array, items: {type: object, properties: {source: *text, name: *text, model: *text}}}
        "403": *forbidden
        "422": *refused
  /api/discovery/streams:
    post:
      summary: Log in to an ONVIF camera, and list its streams
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [source], properties: {source: *text, username: *text, password: *text}}}}
      responses:
        "200":
          description: An item for each channel.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  properties:
                    channel: {type: integer}
                    source: {description: "The address to store for it, with no login.", type: string}
                    fault: {description: "Why it has no video, and so no streams; or empty.", type: string}
                    main: &stream {type: [object, "null"], properties: {width: {type: integer}, height: {type: integer}, codec: *text}}
                    sub: *stream
        "403": *forbidden
        "422": *refused
  /cameras/{camera}/latest.jpg:
    parameters: [*name, &size {name: size, in: query, description: The longer side. It may be more., schema: {type: integer, minimum: 1}}]
    get:
      summary: The latest painted frame
      responses:
        "200": &jpeg {description: A picture., content: {image/jpeg: {}}}
        "404": *missing
        "503": {description: The camera is offline. The text says why.}
  /cameras/{camera}/live.mjpeg:
    parameters: [*name, *size]
    get:
      summary: The painted frames, as they come
      responses: {"200": {description: MJPEG., content: {multipart/x-mixed-replace: {}}}, "404": *missing}
  /cameras/{camera}/heatmap.jpg:
    parameters: [*name]
    get:
      summary: Where objects have been
      parameters: [*label, *after, *before]
      responses: {"200": *jpeg, "400": *bad, "404": *missing}
  /cameras/{camera}/recording.mp4:
    parameters: [*name]
    get:
      summary: A span of the recording
      parameters:
        - {name: start, in: query, required: true, schema: *text}
        - {name: end, in: query, required: true, schema: *text}
        - {name: codec, in: query, description: "With h264, it is encoded afresh.", schema: {enum: [copy, h264], default: copy}}
      responses:
        "200":
          description: A video, whose subtitles name each gap.
          headers: {Missing-Seconds: {description: How much of the span was not recorded., schema: {type: integer}}}
          content: {video/mp4: {}}
        "400": *bad
        "404": *missing
        "503": {description: Four exports are under way.}
  /snapshots/{camera}/{file}:
    parameters: [*name, &file {name: file, in: path, required: true, schema: *text}]
    get:
      summary: An event's snapshot_url
      responses: {"200": *jpeg, "404": *missing, "410": &expired {description: The signed link has expired.}}
  /clips/{camera}/{file}:
    parameters: [*name, *file]
    get:
      summary: An event's clip_url
      responses: {"200": {description: A video., content: {video/mp4: {}}}, "404": *missing, "410": *expired}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    basic: {type: http, scheme: basic, description: The token is the password of any user.}
    query: {type: apiKey, in: query, name: token}
  schemas:
    Event:
      type: object
      required: [schema, id, type, camera, time, object_id, label]
      properties:
        schema: {type: integer}
        id: *text
        type: {type: string, examples: [new, update, zone_enter, zone_leave, line_cross, alert, end]}
        camera: *text
        time: {type: string, format: date-time}
        object_id: *text
        label: *text
        score: &number {type: number}
        box: {description: "Left, top, right and bottom, in pixels.", type: array, items: *number}
        zone: *text
        line: *text
        direction: {enum: [in, out]}
        alert: *text
        name: *text
        plate: *text
        colour: *text
        snapshot_box: *box
        snapshot_url: *text
        clip_url: *text
    Count:
      type: object
      required: [time, camera, label, count]
      properties:
        time: {type: string, format: date-time}
        camera: *text
        label: *text
        line: *text
        direction: {enum: [in, out]}
        zone: *text
        count: {type: integer}
        occupancy: *number
        dwell: *number
        longest_dwell: *number
        peak: {type: integer}
        watched: *number
        speed: *number
    Camera:
      description: A camera's keys, as in the configuration file. Points are [x, y] in fractions of the frame.
      type: object
      additionalProperties: false
      properties:
        source: {description: "An rtsp, onvif, http or rtmp address, or a webcam's number.", type: [string, integer]}
        password: {description: With *** the stored one is kept., type: string}
        pipeline: {description: A built-in one., type: string}
      examples:
        - {source: "rtsp://camera.local/sub", pipeline: objects, record: true, lines: {gate: [[0, 0.7], [1, 0.7]]}}
    Site:
      description: Keys as in the configuration file, which has public_url under web.
      type: object
      additionalProperties: false
      properties:
        time_zone: &optional_text {type: [string, "null"]}
        modes: {type: [array, "null"], items: *text}
        record_days: &optional_number {type: [number, "null"]}
        record_event_days: *optional_number
        record_alert_days: *optional_number
        record_megabytes: *optional_number
        clip_days: *optional_number
        clip_megabytes: *optional_number
        snapshot_megabytes: *optional_number
        event_days: *optional_number
        public_url: *optional_text
    Webhook:
      description: Keys as in the configuration file. *** stands for a stored secret, and for the login and the path of the url.
      type: object
      additionalProperties: false
      properties:
        url: *text
        format: {enum: [json, ntfy]}
        token: *text
        secret: *text
        types: &names {type: array, items: *text}
        cameras: *names
        alerts: *names
        labels: *names
        zones: *names
      examples: [{url: "https://ntfy.example.com/my-topic", format: ntfy}]
    Broker:
      description: Keys as in the configuration file. *** stands for the stored password.
      type: object
      additionalProperties: false
      properties: {url: *text, username: *text, password: *text, prefix: *text, discovery: {type: boolean}}
    Destination:
      type: object
      properties:
        settings: {anyOf: [{$ref: "#/components/schemas/Webhook"}, {$ref: "#/components/schemas/Broker"}]}
        locked: {description: Its keys that only the file can change., type: array, items: *text}
        version: {description: "For If-Match, in double quotes.", type: string}
        in_effect: {description: Whether the site runs with these settings., type: boolean}
    Effect:
      type: object
      properties:
        pipeline: {description: "All that it runs, with commas between.", type: string}
        pipelines: {description: Those that can be chosen., type: array, items: *text}
        options: &options
          type: object
          additionalProperties:
            type: object
            properties:
              type: {enum: [number, colour, background, classes]}
              value: {}
              help: *text
              minimum: *number
              maximum: *number
              choices: {type: array, items: *text}
        stack: {description: The options of each effect that is on., type: object, additionalProperties: *options}
    Known:
      type: object
      properties:
        examples:
          type: array
          items:
            type: object
            required: [id, kind, name, file]
            properties:
              id: *text
              kind: {enum: [faces, objects, plates, states, nothing]}
              name: {description: "Of the person, the object or the state.", type: string}
              file: {description: Its path in the folder., type: string}
              camera: *text
              sensor: *text
              label: *text
              plate: *text
              box: *box
              fault: {description: Why it is not used., type: string}
        faults: {description: Those of the folder that are about no one example., type: array, items: *text}
        states: {description: "By camera, each sensor's present state.", type: object}
        added: {description: The id of the example that a POST has added., type: string}
    Faults:
      type: object
      properties:
        faults:
          type: array
          items:
            type: object
            properties:
              key: {description: "The path to the key that it is about, such as [zones, porch]. It may be empty.", type: array}
              message: *text
