"""`install-networks`, at either end: fetches the published networks, checks them, and stores them converted."""

import hashlib
import http.client
import os
import sys
import urllib.request
from pathlib import Path

from edge_app.adapters.files import make_folder, write_atomically
from edge_app.console import printable
from edge_app.conversion import published
from edge_app.errors import BadInput, Fault
from edge_app.formats.networks import Networks

GITHUB = "https://raw.githubusercontent.com"
MIRROR_VARIABLE = "EIGENDOOR_NETWORKS_URL"  # takes GITHUB's place
TIMEOUT_S, CHUNK_BYTES = 30, 64 << 10
OTHER_WAY = "or copy the files into a folder and give that"


def fetch_networks(folder: Path | None) -> Networks:
    """From a folder, or else from the publishers. Raises BadInput or Fault."""
    verifier, liveness = (_from_folder(each, folder) if folder else _download(each) for each in published.PUBLISHED)
    return published.convert(verifier, liveness, published.load_fits())


def store_networks(networks: Networks, path: Path) -> None:
    try:
        make_folder(path.parent)
        write_atomically(path, networks.encode())
    except OSError as error:
        raise Fault(f"{path}: cannot be written ({error.strerror}); check the folder and its disk") from error
    print(printable(f"Installed the verifier and liveness in {path}."))


def _from_folder(network: published.Published, folder: Path) -> bytes:
    try:
        with (folder / network.name).open("rb") as file:
            content = file.read(network.size + 1)
    except OSError as error:
        raise BadInput(f"{folder / network.name}: {error.strerror}; get it from {_address(GITHUB, network)}") from error
    if hashlib.sha256(content).hexdigest() != network.sha256:
        raise BadInput(
            f"{folder / network.name}: not the published file; get it again from {_address(GITHUB, network)}"
        )
    return content


def _download(network: published.Published) -> bytes:
    content, terminal = bytearray(), sys.stderr.isatty()
    try:
        with urllib.request.urlopen(
            _address(os.environ.get(MIRROR_VARIABLE, GITHUB), network), timeout=TIMEOUT_S
        ) as answer:
            while len(content) <= network.size and (chunk := answer.read(CHUNK_BYTES)):
                content += chunk
                if terminal:
                    print(f"\r{network.name}: {len(content) / network.size:.0%}", end="", file=sys.stderr, flush=True)
    except (OSError, ValueError, http.client.HTTPException) as error:
        cause = getattr(error, "reason", error)
        raise Fault(f"{network.name}: cannot be downloaded ({cause}); check the connection, {OTHER_WAY}") from error
    finally:
        if terminal:
            print("\r\x1b[K", end="", file=sys.stderr)
    if len(content) < network.size:
        raise Fault(f"{network.name}: the download was cut short; try again, {OTHER_WAY}")
    if hashlib.sha256(content).hexdigest() != network.sha256:
        raise Fault(f"{network.name}: what arrived is not the published file; check for a proxy, {OTHER_WAY}")
    print(f"Downloaded {network.name} from {network.repository}.")
    return bytes(content)


def _address(base: str, network: published.Published) -> str:
    return f"{base.rstrip('/')}/{network.repository}/{network.commit}/{network.path}"
