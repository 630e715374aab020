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
# Past either, all is decoded. The usual caller waits for half of a span and half of this CPU time: 0.5 s, most of which
# passes while they come near.
MAX_CATCH_UP_S, MAX_KEPT_BYTES = 0.7, 4_000_000
# A packet hardly larger than the smallest so far says only that nothing has changed, and is not decoded. The faintest
# caller, who edges in at CRF 35, adds 24 bytes. A smallest packet larger than the bound may itself hold something.
QUIET_EXTRA_BYTES, MAX_EMPTY_BYTES = 16, 100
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
# Noise builds up in the wrong picture, until its rows pass their limit in one sample of fifty. A caller goes on doing
# so. Below this many times the limit the next packets are sampled too, and it takes a second such sample among a few.
SURE_FACTOR, CLOSER_PACKETS, DOUBT_SAMPLES = 1.5, 2, 3
SMOOTHING = 0.1  # of the running means, for each new value

Picture = tuple[av.VideoFrame, float]  # and when its packet came


class Skimmer:
    def __init__(self, decoder: Decoder, fps: float) -> None:
        """The decoder must give motion vectors."""
        self._decoder, self._span = decoder, math.ceil(SAMPLE_S * fps)
        self._kept: list[tuple[av.Packet[av.VideoStream], float]] = []  # from the keyframe on, while skimming
        self._packets = self._bytes = 0  # since the keyframe
        self._sampled = self._decoded = 0  # indices of `_kept`: the end of the latest span, and the latest sample
        self._empty_bytes = MAX_EMPTY_BYTES
        self._levels: FloatArray = np.zeros(0, np.float32)  # of the latest sample
        self._noise, self._packet_s = [most / times for most, times in zip(MAX_LIMITS, NOISE_FACTORS, strict=True)], 0.0
        self._since_unusual = DOUBT_SAMPLES  # in samples
        self._rest = self._next_rest = 0  # in keyframes
        self.behind = False  # it is handing on the pictures of a catch-up

    @property
    def skimming(self) -> bool:
        return bool(self._kept)

    @property
    def unneeded(self) -> int:
        """Just after a sample, how many packets can come before the next is taken. Otherwise 0."""
        return self._next_span - 1 if self._sampled == len(self._kept) - 1 else 0

    @property
    def _next_span(self) -> int:
        """In packets. One ends at each wrap, and is rather one longer than followed by a span of one."""
        if self._since_unusual < CLOSER_PACKETS:
            return 1
        to_wrap = WRAP_FRAMES - self._sampled % WRAP_FRAMES
        return to_wrap if to_wrap <= self._span + 1 else self._span

    def pictures(self, packet: "av.Packet[av.VideoStream]", time: float, calm: bool) -> Iterator[Picture]:
        """The true pictures that this packet brings, each decoded when it is asked for. All must be asked for.

        `calm` says that nothing has happened in the pictures so far, and that none is needed until something does.
        """
        too_much = self._packets * self._packet_s > MAX_CATCH_UP_S or self._bytes > MAX_KEPT_BYTES
        if packet.is_keyframe:
            self._next_rest = 0 if self._kept else self._next_rest
            self._kept, self._rest, self._packets, self._bytes = [], self._rest - 1, 0, 0
        self._packets, self._bytes = self._packets + 1, self._bytes + packet.size
        self._empty_bytes = min(self._empty_bytes, packet.size)
        if not self._kept:
            pictures = self._decode(packet)
            worth_it = calm and packet.is_keyframe and self._rest < 0 and not too_much
            if worth_it and self._decoder.can_skip_after(pictures):
                self._kept, self._sampled, self._decoded = [(packet, time)], 0, 0
                self._levels = _levels_of(pictures[0])
            yield from ((picture, time) for picture in pictures)
            return
        self._kept.append((packet, time))
        if not calm or too_much or self._span_has_changed():
            yield from self._catch_up()

    def _span_has_changed(self) -> bool:
        """False until the span is complete."""
        kept, first, last, span = self._kept, self._sampled + 1, len(self._kept) - 1, self._next_span
        if last - self._sampled < span and kept[last][1] - kept[self._sampled][1] < SAMPLE_S * span / self._span:
            return False
        self._sampled, largest = last, max(range(first, last + 1), key=lambda index: kept[index][0].size)
        if kept[largest][0].size <= self._empty_bytes + QUIET_EXTRA_BYTES:
            return self._shows_motion((0, 0))
        for wrap in range(self._decoded - self._decoded % WRAP_FRAMES + WRAP_FRAMES, first, WRAP_FRAMES):
            self._decode(kept[wrap][0])  # of a span that needed no sample
        samples = sorted({largest, last}) if last % WRAP_FRAMES == 0 else [largest]
        self._decoded = samples[-1]
        return any(map(self._has_changed, samples))

    def _has_changed(self, index: int) -> bool:
        """Also true if there is no telling."""
        pictures = self._decode(self._kept[index][0])
        if len(pictures) != 1 or (levels := _levels_of(pictures[0])).shape != self._levels.shape:
            return True
        by_row, self._levels = cv2.blur(cv2.absdiff(levels, self._levels), (3, 3)).max(axis=1), levels
        rows, edge = by_row.tolist(), int(CLOCK_SHARE * len(by_row))
        anywhere, inside = sorted(rows)[-CHANGED_ROWS:][0], sorted(rows[edge : len(rows) - edge])[-FEW_ROWS:][0]
        return self._shows_motion((max(anywhere, FEW_ROWS_WEIGHT * inside), _agreement(pictures[0])))

    def _shows_motion(self, changes: tuple[float, float]) -> bool:
        """From a sample's two measures. It also learns what is usual."""
        times = []
        for way, change in enumerate(changes):
            limit = min(max(NOISE_FACTORS[way] * self._noise[way], MIN_LIMITS[way]), MAX_LIMITS[way])
            self._noise[way] += SMOOTHING * (min(change, limit) - self._noise[way])
            times.append(change / limit)
        unusual, doubted = max(times) > 1, self._since_unusual < DOUBT_SAMPLES
        self._since_unusual = 0 if unusual else self._since_unusual + 1
        # A packet with no vectors is doubtful too: noise before a plain wall brings one now and then.
        return times[0] > SURE_FACTOR or 1 < times[1] < math.inf or (unusual and doubted)

    def _catch_up(self) -> Iterator[Picture]:
        kept, self._kept, self.behind = self._kept, [], True
        self._since_unusual = DOUBT_SAMPLES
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
