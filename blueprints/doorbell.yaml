blueprint:
  name: "eigendoor: who rang"
  description: >-
    When the doorbell rings, asks the door who is in view. In the actions, {{ message }} says so, such as
    "Anna and a stranger are at the door"; {{ names }} lists who is known, and {{ strangers }} counts the rest.
  domain: automation
  homeassistant: {min_version: 2025.4.0}
  input:
    doorbell:
      name: Doorbell
      description: Its button, as an event or as a sensor that turns on.
      selector:
        entity:
          filter:
            domain: [event, binary_sensor, input_button]
    look:
      name: Door
      description: The door's Look button.
      selector:
        entity:
          filter: {integration: mqtt, domain: button}
    actions:
      name: Actions
      selector:
        action:

mode: single
max_exceeded: silent
triggers:
  - trigger: state
    entity_id: !input doorbell
    not_from: [unavailable]
    not_to: [unavailable, unknown, "off"]
variables:
  look: !input look
  events: "{{ device_entities(device_id(look)) | select('match', 'event[.]') | list }}"
  in_view: "{{ expand(events) | selectattr('attributes.event_types', 'contains', 'look') | map(attribute='entity_id') | join }}"
  before: "{{ states(in_view) if in_view else '' }}"
conditions:
  - "{{ trigger.from_state is not none }}"
actions:
  # The bell is told of even if the door does not answer.
  - action: button.press
    target: {entity_id: !input look}
    continue_on_error: true
  - wait_template: "{{ not in_view or not has_value(look) or states(in_view) != before }}"
    timeout: {seconds: 5}
  - variables:
      is_answered: "{{ in_view != '' and has_value(in_view) and states(in_view) != before }}"
      names: "{{ state_attr(in_view, 'names') if is_answered else [] }}"
      strangers: "{{ state_attr(in_view, 'strangers') if is_answered else 0 }}"
      message: >-
        {% set who = names + ([] if not strangers else ['a stranger' if strangers == 1 else strangers ~ ' strangers']) %}
        {% set listed = [who[:-1] | join(', '), who[-1:] | join] | select | join(' and ') if names else
           'A stranger' if strangers == 1 else who | join or 'Somebody' %}
        {{ listed }} {{ 'are' if names | count + strangers > 1 else 'is' }} at the door
  - sequence: !input actions
