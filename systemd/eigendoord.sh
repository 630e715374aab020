#!/bin/sh
# /usr/local/bin/eigendoord. The state folder is the service's own, so deploy and sync reach it through sudo.
program=/opt/eigendoor/venv/bin/eigendoord
if [ "$*" = exchange ] && [ "$(id -u)" != 0 ] && [ "$(id -un)" != eigendoor ]; then
  exec sudo --non-interactive --user eigendoor "$program" exchange
fi
exec "$program" "$@"
