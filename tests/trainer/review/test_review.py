"""The whole loop, through the review page; and who may reach that page."""

import contextlib
import http.client
import json
import mimetypes
import re
import subprocess
import urllib.request
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from eigendoor_bench.harness.browser import reviewing
from eigendoor_bench.harness.processes import free_port, listening, until
from eigendoor_trainer.review.doors import Doors
from eigendoor_trainer.review.server import make_app
from eigendoor_trainer.review.session import Session
from eigendoor_trainer.synthetic.scenes import Actor, Waypoint, doorway
from support.cli import STRANGER, contents, run, saved, snapshot, spooled, visit
from support.house import ids_in


@pytest.fixture
def porch(ssh, program, tmp_path):
    """A second door, with an sshd of its own that is not running yet. Returns its TARGET, and what turns it on."""
    folder, port, state = tmp_path / "ssh", free_port(), tmp_path / "porch"
    state.mkdir()
    (folder / "porch").write_text(re.sub(r"127.0.0.1:\d+", f"127.0.0.1:{port}", (folder / "server").read_text()))
    (folder / "client").write_text(f"Host porch\nPort {port}\n{(folder / 'client').read_text()}")
    (folder / "known").write_text(
        f"{(folder / 'known').read_text()}[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}"
    )
    with contextlib.ExitStack() as stack:

        def turn_on():
            server = stack.enter_context(subprocess.Popen([program("sshd"), "-D", "-e", "-f", folder / "porch"]))
            stack.callback(server.kill)
            until(lambda: listening(port))

        yield f"porch:{state}", turn_on


def test_a_stranger_is_fetched_named_known_and_forgotten_at_two_doors_of_which_one_is_off_at_first(
    start, stream, ssh, porch, state, broker, listener, review, tmp_path, own_places
):
    (state / "model.eigen").unlink()
    (second, turn_on), photos, name = porch, tmp_path / "photos", "Zoë O'Neil #1"
    spooled(tmp_path / "porch", visit(STRANGER, 1))
    daemon = start(stream.url, broker.port)
    until(lambda: listener.latest("camera") == "online")
    stream.visit(STRANGER, 3)
    until(lambda: listener.status()["faces_waiting"] == 1)
    off = run("sync", second, "--photos", photos)
    assert (off.code, "check that it is on" in off.err) == (1, True)
    photos.mkdir()
    page, title = review(photos, "--target", second, "--target", ssh), "#task h2"
    page.button("Fetch new visits").click()
    expect(page.page.locator(title)).to_have_text("Not every door answered")
    page.cards.get_by_label("Name").fill(name)
    page.button(f"Add 1 visit to {name}").click()
    page.shows()

    page.button("Retrain and deploy").click()
    expect(page.page.locator(title)).to_have_text(f"Retrained, but {second} did not get the model")
    expect(page.task).to_contain_text("The daemon is using it")
    dusk = doorway([Actor(STRANGER, [Waypoint(0.3, 600, 240, 70), Waypoint(3, 120, 180, 85)])], 3)
    stream.play(picture * 0.8 for picture in dusk)
    until(lambda: len(listener.events()) == 2)
    assert [(e["event_type"], e["name"]) for e in listener.events()] == [("unrecognised", None), ("known", name)]

    page.view("People")
    page.button(f"Forget {name}…").click()
    expect(page.task).to_contain_text(f"Nothing was deleted. {second}")
    page.page.reload()
    expect(page.page.locator("#notices")).to_contain_text(f"{second} is behind")
    turn_on()
    page.button(f"Deploy to {second}").click()
    expect(page.page.locator("#notices")).to_be_empty()
    assert list(ids_in(tmp_path / "porch" / "model.eigen")) == [name]

    until(lambda: list(state.glob("spool/*.visit")))
    page.button(f"Forget {name}…").click()
    page.button(f"Forget {name} for good").click()
    expect(page.page.locator(title)).to_have_text(f"{name} is forgotten")
    assert [ids_in(model) for model in tmp_path.rglob("*.eigen")] == [{}] * 3
    assert (contents(photos), list(tmp_path.rglob("*.visit"))) == ([], [])
    until(lambda: "neil" not in str(broker.retained()).lower())
    assert (daemon.process.poll(), listener.heard("availability")) == (None, ["online"])


def test_no_other_page_can_read_or_drive_it(photos):
    saved(snapshot(STRANGER), photos / "_inbox" / "visitor-1" / "a.jpg")
    with reviewing(photos) as address:
        url = urlsplit(address)

        def status(path, body=None, **headers):
            with contextlib.closing(http.client.HTTPConnection(url.hostname, url.port)) as connection:
                connection.request(
                    "POST" if body else "GET", path, body, {k.replace("_", "-"): v for k, v in headers.items()}
                )
                return connection.getresponse().status

        with urllib.request.urlopen(f"{address}state") as answer:
            (shown,) = json.load(answer)["cards"][0]["visits"]
        action = json.dumps({"folder": "visitor-1", "visits": [shown["key"]], "action": "stranger", "name": ""})
        as_json = {"Content_Type": "application/json"}
        assert url.hostname == "127.0.0.1"
        assert status(f"{url.path}picture/{shown['pictures'][0]}") == 200
        assert (
            status("/")
            == status("/state")
            == status(f"/{'x' * 32}/state")
            == status("/assign", action, **as_json)
            == 403
        )
        assert status(f"{url.path}state", Host=f"elsewhere.example:{url.port}") == 403
        assert status(f"{url.path}assign", action, Sec_Fetch_Site="same-site", **as_json) == 403
        assert status(f"{url.path}assign", action, Content_Type="text/plain") == 415
        assert status(f"{url.path}picture/..%2Fhome.eigen") == status(f"{url.path}picture/{'0' * 16}") == 404
        assert status(f"{url.path}assign", action.replace("visitor-1", "../Anna"), **as_json) == 409
        assert status(f"{url.path}frame?target={photos}") == 409
        assert not (photos / "_strangers").exists()
        assert status(f"{url.path}assign", action, **as_json) == 200


def test_scripts_are_served_as_scripts_whatever_the_system_calls_them(photos, prior, own_places, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")  # as Windows' registry may
    assert mimetypes.guess_type("main.js")[0] == "text/plain"
    client = make_app(Session(Doors(photos, None, None, None), prior), "secret", 1).test_client()
    with client.get("/secret/page/main.js", base_url="http://localhost:1") as answer:
        assert answer.mimetype == "text/javascript"
