"""Makes the configuration from the app's options, and from the broker that Home Assistant's Supervisor knows.

The options have the configuration's own sections and keys. So a new one needs only its lines in config.yaml and in
translations/.
"""

import http.client
import json
import os
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

import tomlkit

from edge_app.adapters.files import write_atomically
from edge_app.config import make_config
from edge_app.errors import BadInput, Fault

TOKEN_VARIABLE = "SUPERVISOR_TOKEN"
ADDRESS_VARIABLE, ADDRESS = "SUPERVISOR_API", "http://supervisor"
TIMEOUT_S = 20
WHERE = "the app's Configuration tab"
_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, RecursionError)  # from JSON of another shape


def write_config(options_path: Path, config_path: Path, token: str) -> None:
    try:
        table = _without_blanks(json.loads(options_path.read_bytes()))
        has_addresses = table.get("camera") and all("source" in camera for camera in table["camera"])
        has_broker = table.setdefault("mqtt", {}).get("host") is not None
    except _DAMAGE as error:
        raise BadInput(f"{options_path}: damaged; save {WHERE} again") from error
    if not has_addresses:
        raise BadInput(f"a camera has no address yet; give it one in {WHERE}")
    if not has_broker:
        table["mqtt"] |= _supervisors_broker(token)
    try:
        make_config(table, config_path)
    except BadInput as error:
        raise BadInput(f"{WHERE}:{str(error).removeprefix(f'{config_path}:')}") from error
    write_atomically(config_path, f"# Written at each start, from {WHERE}.\n{tomlkit.dumps(table)}".encode())


def _without_blanks(value: Any) -> Any:
    """A field that is left empty in the form means the default."""
    if isinstance(value, dict):
        return {key: _without_blanks(each) for key, each in value.items() if each not in ("", None)}
    if isinstance(value, str):
        value.encode()  # JSON may hold half a character, which TOML cannot
    return list(map(_without_blanks, value)) if isinstance(value, list) else value


def _supervisors_broker(token: str) -> dict[str, Any]:
    address = f"{os.environ.get(ADDRESS_VARIABLE, ADDRESS)}/services/mqtt"
    request = urllib.request.Request(address, headers={"Authorization": f"Bearer {token}"})
    keys = {"host": "host", "port": "port", "username": "username", "password": "password", "ssl": "tls"}
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=TIMEOUT_S) as answer:
            service = json.load(answer)["data"]
        return _without_blanks({ours: service.get(theirs) for theirs, ours in keys.items()})
    except urllib.error.HTTPError as error:
        remedy = f"install and start the Mosquitto broker app, or give mqtt's host in {WHERE}"
        raise BadInput(f"Home Assistant knows no MQTT broker; {remedy}") from error
    except (OSError, http.client.HTTPException, *_DAMAGE) as error:
        raise Fault(f"the Supervisor does not answer ({error}); start the app again") from error
