"""Decodes only a sample of an H.264 stream while nothing happens in it, and catches up when something does.

Keyframes alone would miss a caller who comes and goes between two, and the sizes of packets show nobody in a noisy or
constant-rate stream. But a packet can be decoded without those before it. Its picture is then wrong, and is never
handed on, but the packet holds that frame's motion and new detail, and these show whether anything moves.
"""

import math
from collections.abc import Iterator
from time import thread_time

import av

from edge_app.adapters.cameras.decoding import Decoder
from edge_app.adapters.cameras.samples import SMOOTHING, Samples

SAMPLE_S = 0.3  # the largest packet of each such span is decoded. Nobody comes, shows a face and goes in less
# Past either, all is decoded. The usual caller waits for half of a span and half of this CPU time: 0.5 s, most of which
# passes while they come near.
MAX_CATCH_UP_S, MAX_KEPT_BYTES = 0.7, 4_000_000
# A packet hardly larger than the smallest so far says only that nothing has changed, and is not decoded. The faintest
# caller, who edges in at CRF 35, adds 24 bytes. A smallest packet larger than the bound may itself hold something.
QUIET_EXTRA_BYTES, MAX_EMPTY_BYTES = 16, 100
# Noise builds up in the wrong picture, until one sample in fifty of a strong stream passes the limit for rows. So up to
# the first of these times the limit, the packet is decoded afresh on its keyframe, where noise gives about 0.35.
SURE_FACTOR, AFRESH_FACTOR = 2.0, 0.7
# A frame's number wraps at a multiple of this, and FFmpeg gives no more pictures if it misses the wrap.
WRAP_FRAMES = 16
MAX_REST_KEYFRAMES = 16  # where skimming keeps failing, it is tried ever less often, down to this

Picture = tuple[av.VideoFrame, float]  # and when its packet came


class Skimmer:
    def __init__(self, decoder: Decoder, fps: float) -> None:
        """The decoder must give motion vectors."""
        self._decoder, self._span = decoder, math.ceil(SAMPLE_S * fps)
        self._kept: list[tuple[av.Packet[av.VideoStream], float]] = []  # from the keyframe on, while skimming
        self._packets = self._bytes = 0  # since the keyframe
        self._sampled = self._decoded = 0  # indices of `_kept`: the end of the latest span, and the latest sample
        self._empty_bytes = MAX_EMPTY_BYTES
        self._samples, self._packet_s = Samples(), 0.0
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
                self._samples.begin(pictures[0])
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
            self._samples.note_empty()
            return False
        for wrap in range(self._decoded - self._decoded % WRAP_FRAMES + WRAP_FRAMES, first, WRAP_FRAMES):
            self._decode(kept[wrap][0])  # of a span that needed no sample
        samples = sorted({largest, last}) if last % WRAP_FRAMES == 0 else [largest]
        self._decoded = samples[-1]
        return any(map(self._has_changed, samples))

    def _has_changed(self, index: int) -> bool:
        """Also true if there is no telling."""
        rows, vectors = self._sample(index)
        if vectors > 1 or not 1 < rows <= SURE_FACTOR:
            return max(rows, vectors) > 1
        self._decoder.forget()
        for keyframe in self._decode(self._kept[0][0]):
            self._samples.begin(keyframe)
        return self._sample(index)[0] > AFRESH_FACTOR

    def _sample(self, index: int) -> list[float]:
        pictures = self._decode(self._kept[index][0])
        return self._samples.times_limits(pictures[0]) if len(pictures) == 1 else [math.inf, math.inf]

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
