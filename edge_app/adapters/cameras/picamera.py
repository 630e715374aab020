"""A Pi camera module, through picamera2."""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from edge_app.adapters.cameras.usb import usb_cameras
from edge_app.core.arrays import ImageArray
from edge_app.core.face import Face
from edge_app.core.frame import Frame, YuvFrame, small_size
from edge_app.core.imaging.exposure import Exposure
from edge_app.errors import BadInput, Stuck
from edge_app.settings import CameraSettings

FPS = 10.0  # the most that the pipeline processes
CAPTURE_S = 4.0  # picamera2 waits for ever unless told; the first frame takes over a second
BUFFERS = 4
MAX_FAILURES = 200  # to open, in one process: picamera2 leaks a pipe each time
MANUAL_FOCUS, SHORT_EXPOSURE = 0, 1  # libcamera's AfModeManual and ExposureShort
MONO = 5  # libcamera's ColorFilterArrangement
# Even libcamera's "short" exposures reach 60 ms or more before the gain is at its highest, which smears a walker.
MAX_SHUTTER_US = 20_000
AGC_SPEED = 0.5  # of the way to a new exposure in each frame; libcamera's 0.2 takes twice the time that metering waits

_NO_CAMERA = (
    "picamera: no camera module is found; check its cable with the power off, and `rpicam-hello --list-cameras`"
)


class OnlyUsbCamera(BadInput):
    def __init__(self) -> None:
        self.device = next(iter(usb_cameras()), "/dev/video0")
        super().__init__(f'picamera: there is a USB camera, and no camera module; set camera.source = "{self.device}"')


def load_library() -> Any:
    """The class Picamera2."""
    try:
        from picamera2 import Picamera2
    except ImportError as error:
        # apt has upgraded only part of the camera stack.
        remedy = "run: sudo apt full-upgrade" if "undefined symbol" in str(error) else "run eigendoor's installer"
        raise BadInput(f"picamera: picamera2 cannot be loaded ({error}); {remedy}") from error
    return Picamera2


@dataclass(frozen=True, eq=False)
class PiFrame:
    """YUV420, whose first plane is the grey picture. Rows are padded."""

    request: Any
    size: tuple[int, int]
    small_size: tuple[int, int]
    time: float

    @cached_property
    def small(self) -> ImageArray:
        return self.request.make_array("lores")[: self.small_size[1], : self.small_size[0]]

    @property
    def grey(self) -> ImageArray:
        return self._main.grey

    @property
    def colour(self) -> ImageArray:
        return self._main.colour

    def colour_region(self, left: int, top: int, right: int, bottom: int) -> ImageArray:
        return self._main.colour_region(left, top, right, bottom)

    @cached_property
    def _main(self) -> YuvFrame:
        (width, height), planes = self.size, self.request.make_array("main")
        blue, red = planes[height:].reshape(2, height // 2, -1)[:, :, : width // 2]
        return YuvFrame(planes[:height, :width], blue, red, self.time)


class PiCamera:
    """A threaded.Backend."""

    buffers = skimming = False
    fps = FPS
    _failures = 0

    def __init__(self, library: Any, settings: CameraSettings) -> None:
        self._camera = self._open(library, self._tuning(library, settings.tuning))
        self._request: Any = None
        self._exposure, self._stops = Exposure(), 0.0
        try:
            self._camera.configure(self._configuration(settings))
            self._camera.start()
        except Exception:
            self._camera.close()
            raise

    def advance(self, calm: bool) -> bool:
        self._release()
        self._request = self._camera.capture_request(wait=CAPTURE_S)
        return True

    def frame(self, time: float) -> Frame:
        main, lores = (tuple(self._request.config[stream]["size"]) for stream in ("main", "lores"))
        return PiFrame(self._request, main, lores, time)

    def meter(self, frame: Frame, faces: Sequence[Face]) -> None:
        stops = self._exposure.step(frame, faces)
        if stops != self._stops:
            self._stops = stops
            self._camera.set_controls(self._supported({"ExposureValue": stops}))

    def close(self) -> None:
        self._release()
        self._camera.close()  # and not stop(), which waits for ever behind a capture that timed out

    @classmethod
    def _tuning(cls, library: Any, name: str) -> dict[str, Any] | None:
        """The named tuning or the sensor's own, with short exposures. None if the sensor has no file to change."""
        # libcamera reads a tuning only as it starts, and only closing a camera stops it again.
        with closing(cls._open(library, None)) as camera:
            if "/usb" in library.global_camera_info()[0]["Id"]:  # it lists these last
                raise OnlyUsbCamera
            sensor = camera.camera_properties
            own = f"{sensor.get('Model')}{'_mono' * (sensor.get('ColorFilterArrangement') == MONO)}.json"
        try:
            tuning: dict[str, Any] = library.load_tuning_file(name or own)
        except (RuntimeError, ValueError) as error:
            if not name:
                return None
            raise BadInput(f"camera.tuning: {name} cannot be read; see /usr/share/libcamera/ipa/rpi") from error
        with suppress(KeyError, StopIteration):  # a tuning of the user's may have no such mode
            _shorten_exposures(library.find_tuning_algo(tuning, "rpi.agc"))
        return tuning

    @classmethod
    def _open(cls, library: Any, tuning: dict[str, Any] | None) -> Any:
        try:
            return library(tuning=tuning)
        except (IndexError, RuntimeError) as error:  # which one means "no camera" depends on the release
            cls._failures += 1
            if cls._failures > MAX_FAILURES:
                raise Stuck("picamera: the module will not open, so this program has to start again") from error
            if library.global_camera_info():
                raise
            raise BadInput(_NO_CAMERA) from error

    def _configuration(self, settings: CameraSettings) -> Any:
        across, down = self._camera.sensor_resolution
        size = (settings.width // 2 * 2, round(settings.width * down / across / 2) * 2)
        controls = {
            "FrameDurationLimits": (round(1e6 / FPS),) * 2,
            "AeExposureMode": SHORT_EXPOSURE,  # noise harms a look less than blur does
            "AfMode": MANUAL_FOCUS,  # autofocus hunts at a door
            "LensPosition": 1 / settings.focus_m,
        }
        return self._camera.create_preview_configuration(
            main={"format": "YUV420", "size": size},
            lores={"format": "YUV420", "size": small_size(*size)},
            raw=None,
            sensor={"output_size": (across // 2, down // 2)},  # the whole view, binned; a small size picks a crop
            buffer_count=BUFFERS,
            controls=self._supported(controls),
        )

    def _supported(self, controls: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in controls.items() if name in self._camera.camera_ctrl_info}

    def _release(self) -> None:
        if self._request is not None:
            self._request.release()
            self._request = None


def _shorten_exposures(agc: dict[str, Any]) -> None:
    """Gain makes up for the shorter shutter, so the picture is as bright as before."""
    agc = agc.get("channels", [agc])[0]
    mode = agc["exposure_modes"]["short"]
    mode["gain"][-1] *= max(1, mode["shutter"][-1] / MAX_SHUTTER_US)
    mode["shutter"], agc["speed"] = [min(time, MAX_SHUTTER_US) for time in mode["shutter"]], AGC_SPEED
