"""A person keeps her id, whatever is done to her folder."""

import json
import shutil

import pytest

from eigendoor_bench.harness.processes import until
from eigendoor_trainer.commands.demo import write_portraits
from support.cli import STRANGER
from support.house import ANNA, ANNA_ID, BEN_ID, ids_in


def trained_ids(house):
    house.train()
    return ids_in(house.model)


def test_renaming_keeps_it_even_with_no_model_to_compare_and_frees_the_name(house):
    (house.photos / "Anna").rename(house.photos / "Mum")
    write_portraits(STRANGER, house.photos / "Anna", 3)
    house.model.unlink()
    ids = trained_ids(house)
    assert (ids["Mum"], ids["Anna"]) == (ANNA_ID, f"{ANNA_ID}-2")
    result = house.deploy()
    assert "Anna is now called Mum" in result.out and "Warning" not in result.err
    shutil.rmtree(house.photos / "Mum")
    assert trained_ids(house)["Anna"] == ids["Anna"]


def test_two_people_can_swap_names(house):
    for old, new in (("Anna", "x"), ("Ben", "Anna"), ("x", "Ben")):
        (house.photos / old).rename(house.photos / new)
    assert trained_ids(house).items() >= {"Ben": ANNA_ID, "Anna": BEN_ID}.items()


def test_a_copied_folder_is_somebody_new_even_once_the_original_has_gone(house):
    write_portraits(STRANGER, shutil.copytree(house.photos / "Ben", house.photos / "Al"), 5)
    ids = trained_ids(house)
    assert ids["Ben"] == BEN_ID and ids["Al"].startswith("al-")
    shutil.rmtree(house.photos / "Ben")
    assert trained_ids(house)["Al"] == ids["Al"]


def test_merged_folders_keep_the_id_of_the_one_that_stays(house):
    write_portraits(ANNA, house.photos / "Ana", 2, seed=1)
    house.train()
    shutil.copytree(house.photos / "Ana", house.photos / "Anna", dirs_exist_ok=True)
    shutil.rmtree(house.photos / "Ana")
    assert trained_ids(house)["Anna"] == ANNA_ID
    (house.photos / "Anna").rename(house.photos / "Ana")
    assert trained_ids(house)["Ana"] == ANNA_ID


@pytest.mark.parametrize("kind", ["of the last release", "read-only", "a link"])
def test_a_folder_with_no_marker_is_known_by_the_face(house, tmp_path, kind):
    mum = (house.photos / "Anna").rename(house.photos / "Mum")
    next(mum.glob(".eigendoor-id-*")).unlink()
    if kind == "read-only":
        mum.chmod(0o500)
    elif kind == "a link":
        mum.symlink_to(mum.rename(tmp_path / "library"))
    assert trained_ids(house)["Mum"] == trained_ids(house)["Mum"] == ANNA_ID
    assert bool(list(mum.glob(".*"))) == (kind == "of the last release")


def test_a_newcomer_does_not_inherit_the_id_of_someone_who_has_left(house):
    shutil.rmtree(house.photos / "Anna")
    write_portraits(STRANGER, house.photos / "Gran", 5)
    assert trained_ids(house)["Gran"].startswith("gran-")


def test_her_entity_in_home_assistant_stays_and_takes_the_new_name(house, start, stream, broker, listener):
    def sensors():
        configs = [json.loads(text) for text in listener.heard("homeassistant/device/eigendoor_door/config", "")]
        return [
            each
            for config in configs
            for each in config["components"].values()
            if each.get("state_topic", "").endswith(f"person/{ANNA_ID}")
        ]

    start(stream.url, broker.port, state_dir=str(house.door))
    before = until(sensors)[0]
    (house.photos / "Anna").rename(house.photos / "Mum")
    house.train()
    house.deploy()
    until(lambda: sensors()[-1]["name"] == "Mum")
    assert sensors()[-1] == before | {"name": "Mum"}
    assert "" not in listener.heard(f"person/{ANNA_ID}")
