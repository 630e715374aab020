blueprint:
  name: "eigendoor: stranger alert"
  description: Does something when a clear face at the door is nobody in the household.
  domain: automation
  input:
    visitor:
      name: Door
      selector:
        entity:
          filter: {integration: mqtt, domain: event}
    grace:
      name: Wait for a name
      description: A member who was seen badly at first is often named a moment later, and then there is no alert.
      default: 3
      selector:
        number: {min: 0, max: 30, unit_of_measurement: s}
    actions:
      name: Actions
      selector:
        action:

mode: parallel
triggers:
  # After a restart the entity comes back with its last event, and that is no arrival.
  - trigger: state
    entity_id: !input visitor
    not_from: [unavailable]
    not_to: [unavailable, unknown]
variables:
  visitor: !input visitor
conditions:
  - "{{ trigger.from_state is not none and trigger.to_state.attributes.event_type == 'unrecognised' }}"
actions:
  - wait_template: >-
      {{ is_state_attr(visitor, 'event_type', 'known')
         and is_state_attr(visitor, 'visit_id', trigger.to_state.attributes.visit_id) }}
    timeout: {seconds: !input grace}
  - condition: template
    value_template: "{{ not wait.completed }}"
  - sequence: !input actions
