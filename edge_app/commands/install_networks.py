"""`eigendoord install-networks`."""

from pathlib import Path

from edge_app.config import read_state_dir
from edge_app.storage.layout import NETWORKS_FILE
from edge_app.storage.network_installer import fetch_networks, store_networks
from edge_app.storage.owner import become_owner


def install_networks_on_device(config_path: Path, state_dir: str | None, folder: Path | None) -> None:
    state = Path(state_dir or read_state_dir(config_path)).expanduser().absolute()
    networks = fetch_networks(folder)  # first, since the service's user may not be able to read the folder
    if state.is_dir():
        become_owner(state)
    store_networks(networks, state / NETWORKS_FILE)
