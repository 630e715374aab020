# The Home Assistant app. The Supervisor builds it from the Dockerfile in this file's folder.
name: eigendoor
version: "0.1.0"
slug: eigendoor
description: Face recognition for a household's door, announced over MQTT
arch: [amd64, aarch64]
services: ["mqtt:want"]
timeout: 30

# These are the sections and keys of docs/configuration.md, and are passed on as they are.
options:
  camera:
    - id: door
      source: ""
  mqtt:
    snapshot: false
    scene: false
    teach: false
schema:
  camera:
    - id: str
      source: str
      username: str?
      password: password?
      certificate: str?
      aspect: str?
      rotation: int?
  mqtt:
    snapshot: bool
    scene: bool
    teach: bool
    host: str?
    port: port?
    username: str?
    password: password?
