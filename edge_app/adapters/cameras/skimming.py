"""Decodes only a sample of an H.264 stream while nothing happens in it, and catches up when something does.

Keyframes alone would miss a caller who comes and goes between two, and the sizes of packets show nobody in a noisy or
constant-rate stream. But a packet can be decoded without those before it. Its picture is then wrong, and is never
handed on, but the packet holds that frame's motion and new detail, and these show whether anything moves.
"""

import math
from collections.abc import Iterator
from time import thread_time

import av
import cv2
import numpy as np
from av.sidedata.motionvectors import MotionVectors
from av.sidedata.sidedata import SideDataContainer

from edge_app.adapters.cameras.decoding import Decoder, plane_array
from edge_app.core.arrays import FloatArray
from edge_app.core.detection.motion import CHANGE, LOG_LEVELS
from edge_app.core.frame import small_size

SAMPLE_S = 0.3  # the largest packet of each such span is decoded. Nobody comes, shows a face and goes in less
MAX_CATCH_UP_S, MAX_KEPT_BYTES = 0.4, 4_000_000  # of CPU, which delays the event; past either, all is decoded
# A frame's number wraps at a multiple of this, and FFmpeg gives no more pictures if it misses the wrap.
WRAP_FRAMES = 16
MAX_REST_KEYFRAMES = 16  # where skimming keeps failing, it is tried ever less often, down to this

# A sample is measured in two ways: how much some rows of its small picture change, and how far its motion vectors
# agree. Before a plain wall only the latter shows someone who glides, since moving a plain wall changes nothing.
CHANGED_ROWS = 9  # 36 px of 480, which is more than a clock's digits
# Away from the top and bottom, where clocks are, the eyes of the smallest face are enough. So few rows are noisier.
FEW_ROWS, FEW_ROWS_WEIGHT, CLOCK_SHARE = 3, 0.65, 0.15
CELL_ROWS, PATCH_CELLS = 30, 5  # vectors are averaged over squares of 80 px of 480: a small head and its shoulders
# Each may be so many times what is usual in this stream, but within these bounds. In a noisy stream the usual values
# are 0.03 and 0.25, and a caller's 0.1 or more and about 1. With more noise than the upper bounds, all is decoded.
NOISE_FACTORS, MIN_LIMITS, MAX_LIMITS = (2.0, 3.0), (0.03, 0.4), (CHANGE, 0.7)
SMOOTHING = 0.1  # of the running means, for each new value

Picture = tuple[av.VideoFrame, float]  # and when its packet came


class Skimmer:
    def __init__(self, decoder: Decoder, fps: float) -> None:
        """The decoder must give motion vectors."""
        self._decoder, self._span = decoder, math.ceil(SAMPLE_S * fps)
        self._kept: list[tuple[av.Packet[av.VideoStream], float]] = []  # from the keyframe on, while skimming
        self._packets = self._bytes = 0  # since the keyframe
        self._sampled = 0  # an index of `_kept`
        self._levels: FloatArray = np.zeros(0, np.float32)  # of the latest sample
        self._noise, self._packet_s = np.divide(MAX_LIMITS, NOISE_FACTORS), 0.0
        self._rest = self._next_rest = 0  # in keyframes
        self.behind = False  # it is handing on the pictures of a catch-up

    @property
    def skimming(self) -> bool:
        return bool(self._kept)

    @property
    def unneeded(self) -> int:
        """Just after a sample, how many packets can come before the next is taken. Otherwise 0."""
        just_sampled = self._sampled == len(self._kept) - 1
        return min(self._span, WRAP_FRAMES - self._sampled % WRAP_FRAMES) - 1 if just_sampled else 0

    def pictures(self, packet: "av.Packet[av.VideoStream]", time: float, calm: bool) -> Iterator[Picture]:
        """The true pictures that this packet brings, each decoded when it is asked for. All must be asked for.

        `calm` says that nothing has happened in the pictures so far, and that none is needed until something does.
        """
        too_much = self._packets * self._packet_s > MAX_CATCH_UP_S or self._bytes > MAX_KEPT_BYTES
        if packet.is_keyframe:
            self._next_rest = 0 if self._kept else self._next_rest
            self._kept, self._rest, self._packets, self._bytes = [], self._rest - 1, 0, 0
        self._packets, self._bytes = self._packets + 1, self._bytes + packet.size
        if not self._kept:
            pictures = self._decode(packet)
            worth_it = calm and packet.is_keyframe and self._rest < 0 and not too_much
            if worth_it and self._decoder.can_skip_after(pictures):
                self._kept, self._sampled, self._levels = [(packet, time)], 0, _levels_of(pictures[0])
            yield from ((picture, time) for picture in pictures)
            return
        self._kept.append((packet, time))
        if not calm or too_much or any(map(self._has_changed, self._due_samples())):
            yield from self._catch_up()

    def _due_samples(self) -> list[int]:
        kept, first, last = self._kept, self._sampled + 1, len(self._kept) - 1
        wraps = last % WRAP_FRAMES == 0
        if not (wraps or last - self._sampled >= self._span or kept[last][1] - kept[self._sampled][1] >= SAMPLE_S):
            return []
        self._sampled, largest = last, max(range(first, last + 1), key=lambda index: kept[index][0].size)
        return sorted({largest, last}) if wraps else [largest]

    def _has_changed(self, index: int) -> bool:
        """Also true if there is no telling."""
        pictures = self._decode(self._kept[index][0])
        if len(pictures) != 1 or (levels := _levels_of(pictures[0])).shape != self._levels.shape:
            return True
        by_row, self._levels = cv2.blur(cv2.absdiff(levels, self._levels), (3, 3)).max(axis=1), levels
        rows, edge = by_row.tolist(), int(CLOCK_SHARE * len(by_row))
        anywhere, inside = sorted(rows)[-CHANGED_ROWS:][0], sorted(rows[edge : len(rows) - edge])[-FEW_ROWS:][0]
        changes = max(anywhere, FEW_ROWS_WEIGHT * inside), _agreement(pictures[0])
        limits = np.minimum(np.maximum(NOISE_FACTORS * self._noise, MIN_LIMITS), MAX_LIMITS)
        self._noise += SMOOTHING * (np.minimum(changes, limits) - self._noise)
        return bool((changes > limits).any())

    def _catch_up(self) -> Iterator[Picture]:
        kept, self._kept, self.behind = self._kept, [], True
        self._rest, self._next_rest = self._next_rest, min(2 * self._next_rest + 1, MAX_REST_KEYFRAMES)
        self._decoder.forget()
        for index, (packet, time) in enumerate(kept):
            pictures = self._decode(packet)
            if index:  # the keyframe has been handed on already
                yield from ((picture, time) for picture in pictures)
        self.behind = False

    def _decode(self, packet: "av.Packet[av.VideoStream]") -> list[av.VideoFrame]:
        began, pictures = thread_time(), self._decoder.decode(packet)
        if not packet.is_keyframe:
            self._packet_s += SMOOTHING * (thread_time() - began - self._packet_s)
        return pictures


def _agreement(picture: av.VideoFrame) -> float:
    """The longest mean motion vector of any patch. Each counts for at most a pixel each way, so noise cancels out."""
    # picture.side_data makes a cycle, which would keep the picture's memory until the collector runs.
    data = SideDataContainer(picture).get("MOTION_VECTORS")  # type: ignore[call-arg]
    if not isinstance(data, MotionVectors):  # every block was coded afresh
        return math.inf
    blocks, cell = data.to_ndarray(), 16 * max(1, round(picture.height / CELL_ROWS / 16))  # whole macroblocks
    blocks = blocks.take(np.flatnonzero(blocks["motion_x"] | blocks["motion_y"]))
    rows, columns = -(-picture.height // cell), -(-picture.width // cell)
    cells = (blocks["dst_y"] // cell).astype(int) * columns + blocks["dst_x"] // cell
    shares = blocks["w"] / cell**2 * blocks["h"]
    vectors = ((blocks[axis] / blocks["motion_scale"]).clip(-1, 1) for axis in ("motion_x", "motion_y"))
    sums = [np.bincount(cells, each * shares, rows * columns) for each in vectors]
    grid = np.stack(sums, axis=1)[: rows * columns].reshape(rows, columns, 2).astype(float)
    return float(np.abs(cv2.blur(grid, (PATCH_CELLS,) * 2, borderType=cv2.BORDER_CONSTANT).view(complex)).max())


def _levels_of(picture: av.VideoFrame) -> FloatArray:
    """Each is the mean of a whole cell, which has far less noise than a frame's `small`."""
    grey, size = plane_array(picture.planes[0]), small_size(picture.width, picture.height)
    while len(grey) >= 2 * size[1]:  # halving is several times faster than any other ratio
        grey = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.LUT(cv2.resize(grey, size), LOG_LEVELS)
