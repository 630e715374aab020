#!/bin/sh
# Put this on Docker's host as /usr/local/bin/eigendoord. `eigendoor deploy`, `sync` and `review` then reach the
# container, or the Home Assistant app, over SSH as they would a Pi.
container=$(docker ps --quiet --filter 'name=^(eigendoor|(app|addon)_[a-z0-9]+_eigendoor)$' | head -n 1)
if [ -z "$container" ]; then
  echo "eigendoord: no eigendoor container is running, or this user may not use docker; start it" >&2
  exit 2
fi
exec docker exec --interactive "$container" eigendoord "$@"
