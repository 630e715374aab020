blueprint:
  name: "eigendoor: greeting"
  description: >-
    Does something when a member of the household arrives. In the actions, {{ name }} is who it is.
    A photo held up to the camera can pass, so do not unlock anything with it.
  domain: automation
  input:
    visitor:
      name: Door
      selector:
        entity:
          filter: {integration: mqtt, domain: event}
    people:
      name: Who
      description: Names, as their photo folders spell them. Leave it empty for anyone who is known.
      default: []
      selector:
        text: {multiple: true}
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
  people: !input people
  name: "{{ trigger.to_state.attributes.get('name') }}"
conditions:
  - "{{ trigger.from_state is not none and trigger.to_state.attributes.event_type == 'known' }}"
  - "{{ not people or trigger.to_state.attributes.name in people }}"
actions: !input actions
