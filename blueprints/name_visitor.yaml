blueprint:
  name: "eigendoor: name a visitor"
  description: >-
    Sends each stranger's picture to a phone, with buttons to say who it is. From then on the door knows her.
    It also tells of a caller who cannot be made out, such as one in a mask.
    The door must be allowed to send pictures and to be taught, which its setup asks about.
  domain: automation
  homeassistant: {min_version: 2025.4.0}
  input:
    visitor:
      name: Door
      description: The door's Visitor entity.
      selector:
        entity:
          filter: {integration: mqtt, domain: event}
    phone:
      name: Phone
      selector:
        device:
          filter: {integration: mobile_app}
    people:
      name: Buttons
      description: >-
        Names that get a button, such as "This is Anna". They need not be known yet.
        Android has room for one, and iOS for eight. Any other name can be typed.
      default: []
      selector:
        text: {multiple: true}
    grace:
      name: Wait for a name
      description: A member who was seen badly at first is often named a moment later, and then nothing is sent.
      default: 3
      selector:
        number: {min: 0, max: 30, unit_of_measurement: s}
    quiet_reasons:
      name: Nothing for
      description: Kinds of unclear face that send nothing, such as distant ones if the camera sees the street.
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
    pictures_kept:
      name: Pictures kept
      description: >-
        A phone fetches its picture from the media folder, where each new one replaces the oldest.
        Give every phone's automation the same number.
      default: 20
      selector:
        number: {min: 10, max: 200}
    advanced:
      name: Unusual installations
      collapsed: true
      input:
        media_folder:
          name: Media folder
          description: Home Assistant's local media folder. The pictures are saved in eigendoor/ under it.
          default: /media
          selector:
            text:
        prefix:
          name: Topic prefix
          description: The door's mqtt.prefix.
          default: eigendoor
          selector:
            text:

mode: parallel
max: 30
trigger_variables:
  prefix: !input prefix
triggers:
  # After a restart the entity comes back with its last event, and that is no arrival.
  - id: visit
    trigger: state
    entity_id: !input visitor
    not_from: [unavailable]
    not_to: [unavailable, unknown]
  # A button carries all that is needed, so it still works days later, or after a restart.
  - id: button
    trigger: event
    event_type: mobile_app_notification_action
  - id: result
    trigger: mqtt
    topic: "{{ prefix }}/+/result"
variables:
  visitor: !input visitor
  people: !input people
  quiet_reasons: !input quiet_reasons
  media_folder: !input media_folder
  pictures_kept: !input pictures_kept
  mark: "eigendoor {{ this.entity_id }}"
actions:
  - choose:
      - alias: A face with no name
        conditions:
          - "{{ trigger.id == 'visit' and trigger.from_state is not none }}"
          - "{{ trigger.to_state.attributes.event_type in ('unrecognised', 'unclear') }}"
          - "{{ trigger.to_state.attributes.get('reason') not in quiet_reasons }}"
        sequence:
          # A value is kept inside a mapping, where Home Assistant does not take "12345678" or "1e5" for a number.
          - variables:
              event: "{{ dict(trigger.to_state.attributes) }}"
              images: "{{ device_entities(device_id(visitor)) | select('match', 'image[.]') | list }}"
              saved: {}
              is_superseded: false
          - parallel:
              - alias: Wait for a better verdict on the same visit
                sequence:
                  - wait_template: >-
                      {{ not is_state_attr(visitor, 'event_type', event.event_type)
                         and is_state_attr(visitor, 'visit_id', event.visit_id) }}
                    timeout: {seconds: !input grace}
                  - variables:
                      is_superseded: "{{ wait.completed }}"
              - alias: Save this visit's picture, while the image entity says that it has this one
                sequence:
                  - condition: "{{ images | count > 0 }}"
                  - wait_template: "{{ images | select('is_state_attr', 'visit_id', event.visit_id) | list | count > 0 }}"
                    timeout: {seconds: 10}
                  - variables:
                      image: "{{ images | select('is_state_attr', 'visit_id', event.visit_id) | join }}"
                  - condition: "{{ image != '' }}"
                  # Home Assistant has no action that deletes a file, so a few names are used in turn.
                  - variables:
                      file: >-
                        eigendoor/{{ image.split('.')[1] }}-{{ state_attr(image, 'number') | int(0) % pictures_kept | int }}.jpg
                  - action: image.snapshot
                    target: {entity_id: "{{ image }}"}
                    data: {filename: "{{ media_folder }}/{{ file }}"}
                    continue_on_error: true
                  - condition: "{{ is_state_attr(image, 'visit_id', event.visit_id) }}"
                  # The query keeps a phone from showing an earlier picture of that name from its cache.
                  - variables:
                      saved: >-
                        {{ {'image': '/media/local/' ~ file ~ '?visit=' ~ event.visit_id,
                            'suggestion': state_attr(image, 'suggestion')} }}
          - condition: "{{ not is_superseded }}"
          - domain: mobile_app
            type: notify
            device_id: !input phone
            title: >-
              {{ 'A stranger is at the door' if event.event_type == 'unrecognised' else {
                'covered': 'Somebody with a covered face is at the door',
                'flat': 'A picture of a face is being shown at the door',
                'near_miss': 'Somebody who looks a little like one of you is at the door',
              }.get(event.reason, 'Somebody who cannot be made out is at the door') }}
            message: >-
              Seen by {{ event.camera }}{{ ', for visit number %d' % event.visits if (event.visits or 0) > 1 }}.
              {{- ' Who is it?' if event.visits and event.reason != 'flat' }}
            data: >-
              {% set head = mark ~ ' ' %}
              {% set visit = {'camera': event.camera, 'visit_id': event.visit_id} %}
              {% set found = namespace(buttons=[]) %}
              {% for name in ([saved.get('suggestion')] + people) | select | unique %}
                {% set found.buttons = found.buttons + [
                  {'title': 'This is ' ~ name, 'action': head ~ dict(visit, name=name) | to_json}] %}
              {% endfor %}
              {% set buttons = found.buttons[:1] + [
                {'title': 'This is…', 'action': head ~ visit | to_json, 'behavior': 'textInput',
                 'textInputButtonTitle': 'Save', 'textInputPlaceholder': 'Name'},
                {'title': 'Stranger', 'action': head ~ dict(visit, **{'as': 'stranger'}) | to_json},
              ] + found.buttons[1:8] %}
              {{ dict({'tag': 'eigendoor-' ~ event.visit_id, 'ttl': 0, 'priority': 'high',
                       'actions': buttons if event.visits and event.reason != 'flat' else []},
                      **({'image': saved.image} if saved else {})) }}

      - alias: A button on one of this automation's notifications
        conditions:
          - "{{ trigger.id == 'button' and (trigger.event.data.action | string).startswith(mark ~ ' ') }}"
        sequence:
          - variables:
              button: "{{ trigger.event.data.action.split(' ', 2)[2] | from_json }}"
          - action: mqtt.publish
            data:
              topic: "{{ prefix }}/{{ button.camera }}/cmd/name"
              payload: >-
                {{ dict({'name': trigger.event.data.get('reply_text') or ' '} if 'as' not in button else {},
                        ref=this.entity_id, **button) | to_json }}

      - alias: The door's answer to that button
        conditions:
          - "{{ trigger.id == 'result' and trigger.payload_json is mapping }}"
          - "{{ trigger.payload_json.get('ref') == this.entity_id }}"
        sequence:
          # A refusal leaves the question standing, so that another name can be tried.
          - domain: mobile_app
            type: notify
            device_id: !input phone
            message: "{{ trigger.payload_json.message }}"
            data:
              tag: "eigendoor-{{ trigger.payload_json.visit_id }}{{ '-refused' if not trigger.payload_json.ok }}"
