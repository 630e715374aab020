"""`python -m eigendoor_bench.peers.reference_process PEERS URL`: the reference peer as a program, on a stream.

It decodes every frame, on one thread, and makes colour only where it needs it. It has no broker and stores nothing.
"""

import sys
import time
from pathlib import Path

from edge_app.console import run


def _watch() -> None:
    from edge_app.adapters.cameras.decoding import Decoder, open_input  # only now that run() has limited the threads
    from eigendoor_bench.peers.reference_pipeline import load_reference_peer

    peer, source = None, open_input(sys.argv[2], {"rtsp_transport": "tcp", "analyzeduration": "500000"})
    decoder = Decoder(source.streams.video[0], "the stream")
    for packet in source.demux(source.streams.video[0]):
        for picture in decoder.decode(packet):
            peer = peer or load_reference_peer(Path(sys.argv[1]), decoder.frame(picture, 0).colour)
            if (now := time.monotonic()) >= peer.due:
                peer.step(decoder.frame(picture, now))


raise SystemExit(run("reference peer", _watch))
