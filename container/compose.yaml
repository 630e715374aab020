# In this folder:
#   docker compose run --rm eigendoor setup
#   docker compose up --detach
name: eigendoor
services:
  eigendoor:
    build: ..
    container_name: eigendoor
    init: true
    restart: unless-stopped
    volumes:
      - data:/data
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # For a USB camera:
    # devices: [/dev/video0]
volumes:
  data:
