"""The control socket's requests, which `review` makes through the exchange."""

import pytest

from edge_app.storage.control_socket import ask_daemon
from eigendoor_bench.harness.processes import until
from eigendoor_trainer.synthetic.scenes import Actor, Waypoint, doorway, walk_up
from support.cli import FAMILY

LEFT = [[0, 0, 40, 100]]


def ask(daemon, question, **fields):
    return ask_daemon(daemon.state, question, **fields).fields


def online(daemon):
    until(lambda: daemon.status().get("camera_online"))
    return daemon


def test_drawn_zones_apply_at_once_and_last_until_they_are_cleared(start, stream):
    daemon = online(start(stream.url, camera={"ignore": [[0, 0, 100, 5]]}))
    viewers = set(stream.viewers)
    assert ask(daemon, "zones", camera="door", zones=LEFT)["drawn_zones"] == LEFT
    anna = Actor(FAMILY["Anna"], [Waypoint(0.3, 40, 200, 70), Waypoint(3, 170, 200, 70)])
    stream.play(doorway([anna, walk_up(FAMILY["Ben"], 0.3, 9, x=500)], 3))
    until(lambda: daemon.announced() and not stream.queue)
    assert stream.viewers == viewers, "the camera was not opened again"
    assert (daemon.close(), daemon.announced()) == (0, ["Ben"])
    daemon = online(start(stream.url, camera={"ignore": [[0, 0, 100, 5]]}))
    answer = ask(daemon, "frame")
    assert (answer["cameras"], answer["zones"], answer["drawn_zones"]) == (["door"], [[0, 0, 100, 5]], LEFT)
    assert ask(daemon, "zones", zones=None)["drawn_zones"] == []
    assert not (daemon.state / "zones").exists()


@pytest.mark.parametrize("stored", ["[[", "[]", '{"door": [[0, 0, 0.3, 1]]}'])
def test_wrong_zones_and_cameras_are_refused_and_a_damaged_file_is_passed_over(start, stream, state, stored):
    (state / "zones").write_text(stored)
    daemon = online(start(stream.url))
    for zones in ([[0, 0, 0.3, 1]], LEFT * 33, "left", [[0, 0, True, 100]], 0):
        assert "per cent" in ask(daemon, "zones", zones=zones)["error"]
    assert "choose from door" in ask(daemon, "frame", camera="shed")["error"]
    assert ask(daemon, "status")["drawn_zones"] == []
