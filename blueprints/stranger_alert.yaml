blueprint:
  name: "eigendoor: stranger alert"
  description: >-
    Does something when a face at the door is nobody in the household, or cannot be made out. In the actions,
    {{ message }} says which, such as "Somebody with a covered face is at the door".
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
    quiet_reasons:
      name: No alert for
      description: Kinds of unclear face that raise no alert, such as distant ones if the camera sees the street.
      default: []
      selector:
        select:
          multiple: true
          options:
            - {value: small, label: Too far away}
            - {value: dark, label: Too dark}
            - {value: blurred, label: Blurred}
            - {value: turned, label: Turned away}
            - {value: indistinct, label: Hard to make out}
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
  quiet_reasons: !input quiet_reasons
  verdict: "{{ trigger.to_state.attributes.event_type }}"
  reason: "{{ trigger.to_state.attributes.get('reason') or '' }}"
  message: >-
    {{ 'A stranger is at the door' if verdict == 'unrecognised' else {
      'covered': 'Somebody with a covered face is at the door',
      'flat': 'A picture of a face is being shown at the door',
      'near_miss': 'Somebody who looks a little like one of you is at the door',
    }.get(reason, 'Somebody who cannot be made out is at the door') }}
conditions:
  - "{{ trigger.from_state is not none and verdict in ('unrecognised', 'unclear') and reason not in quiet_reasons }}"
actions:
  # A better verdict on the same visit takes this one's place.
  - wait_template: >-
      {{ not is_state_attr(visitor, 'event_type', verdict)
         and is_state_attr(visitor, 'visit_id', trigger.to_state.attributes.visit_id) }}
    timeout: {seconds: !input grace}
  - condition: template
    value_template: "{{ not wait.completed }}"
  - sequence: !input actions
