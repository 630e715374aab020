"""`eigendoord`, except that a video file plays as fast as it can. Visits then follow the video's clock."""

from unittest import mock

from edge_app.cli import main
from edge_app.console import run


def _fast_daemon() -> int:
    from edge_app.adapters.cameras import open_camera  # only now that run() has limited numpy's threads

    with (
        mock.patch(
            "edge_app.service.camera_supervisor.open_camera",
            lambda settings, _, pins: open_camera(settings, False, pins),
        ),
        # It is in real seconds, each of which is minutes of the video, so pictures would leave long after their visits.
        mock.patch("edge_app.service.pictures.HOLD_S", 0.0),
    ):
        return main()


raise SystemExit(run("eigendoord", _fast_daemon))
