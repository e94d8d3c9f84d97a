blueprint:
  name: lensflow alert to a phone
  description: Sends an alert's picture to a phone. A tap on it plays the clip.
  domain: automation
  input:
    alerts:
      name: Alerts
      description: The entities of the alerts that should reach this phone.
      selector:
        entity:
          multiple: true
          filter:
            - integration: mqtt
              domain: event
    phone:
      name: Phone
      description: Its notify action, such as notify.mobile_app_my_phone.
      selector:
        text:
    prefix:
      name: MQTT prefix
      description: Under which lensflow publishes. A description of an alert comes from there.
      default: lensflow
      selector:
        text:

mode: queued
max: 50

triggers:
  - trigger: state
    entity_id: !input alerts
    not_from: unavailable   # or the last alert would be sent again whenever lensflow returns
    not_to: [unavailable, unknown]
  - trigger: mqtt           # a description, which replaces its alert's notification
    topic: "{{ prefix }}/events"
    value_template: "{{ 'amends' in value_json }}"
    payload: "True"

trigger_variables:
  prefix: !input prefix

variables:
  entities: !input alerts
  update: "{{ trigger.platform == 'mqtt' }}"
  alert: "{{ dict(trigger.payload_json, **trigger.payload_json.amends) if update else trigger.to_state.attributes }}"
  entity: "{{ entities | select('is_state_attr', 'id', alert.id) | first | default('') if update else trigger.entity_id }}"
  stale: "{{ 'time' in alert and (now() - alert.time | as_datetime).total_seconds() > 300 }}"

conditions:
  - "{{ entity != '' and not stale if update else trigger.from_state is not none and alert.event_type == 'alert' }}"
  # Of the alerts that an outage held up, only the first is sent, since the app takes 500 a day.
  - "{{ not stale or as_timestamp(now()) - as_timestamp(this.attributes.last_triggered, 0) > 60 }}"

actions:
  - variables:
      local: "{{ alert.get('snapshot_url', '') is match('\\w+://(127\\.|0\\.0\\.0\\.0|localhost[:/]|\\[::1?])') }}"
      linked: "{{ '' if local else alert.get('snapshot_url', '') }}"
      link: "{{ '' if local else alert.get('clip_url', linked) }}"
      # With no link that a phone can open, Home Assistant serves the picture.
      image: "{{ entity | replace('event.', 'image.', 1) }}_snapshot"
      picture: "{{ linked or ('/api/image_proxy/' ~ image if has_value(image) else '') }}"
  - action: !input phone
    data:
      title: "{{ alert.camera }}: {{ alert.alert }}"
      message: >-
        {{ alert.message }}, at
        {{ (alert.time | as_datetime | as_local).strftime('%Y-%m-%d %H:%M' if stale else '%H:%M') }}
        {{- '. Any later alerts that were held up are in the logbook.' if stale else '' }}
        {{- '. ' ~ alert.description if 'description' in alert else '' }}
      data:
        image: "{{ picture }}"
        url: "{{ link }}"           # iOS
        clickAction: "{{ link }}"   # Android
        tag: "{{ alert.id }}"       # an alert that is delivered twice is shown once
        alert_once: true            # Android
        push: {interruption-level: "{{ 'passive' if update else 'active' }}"}   # iOS
        ttl: 0
        priority: high
