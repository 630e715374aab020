# The words of the Home Assistant app's Configuration tab.
configuration:
  camera:
    name: Cameras
    description: Each becomes a device of its own.
    fields:
      id:
        name: Name
        description: Such as door or porch.
      source:
        name: Address
        description: The rtsp://, rtsps://, http:// or https:// address of a sub-stream or a still picture.
      username:
        name: User name
      password:
        name: Password
      certificate:
        name: Certificate
        description: Only if the log says that it has changed. Copy the new fingerprint from there.
      aspect:
        name: True shape
        description: Such as 16:9. Left empty, it is found from the stream and its faces.
      rotation:
        name: Rotation
        description: Degrees clockwise that make the picture upright, 90, 180 or 270.
  mqtt:
    name: Home Assistant
    fields:
      snapshot:
        name: Send a picture of each visitor
        description: Anybody who can read from your MQTT broker can then see it.
      scene:
        name: Send the whole picture too
        description: With a stranger's face, and when the doorbell asks. It may show the street or a neighbour's door.
      teach:
        name: Name visitors from Home Assistant
        description: Anybody who can publish to your MQTT broker can then enrol a face.
      host:
        name: Another broker
        description: Only if you do not use the Mosquitto broker app.
      port:
        name: Its port
      username:
        name: Its user name
      password:
        name: Its password
