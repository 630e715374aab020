"""Where a frame is searched."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edge_app.adapters.model_loader import make_analyser
from edge_app.core.detection.finder_io import STRIDE_PX
from edge_app.core.detection.motion import Motion
from edge_app.core.detection.tiles import TILE_PX, frame_sheets
from edge_app.core.imaging.pyramid import Pyramid, as_grey
from eigendoor_trainer.synthetic.scenes import Actor, Waypoint, doorway
from support.cli import STRANGER

SHARES = st.floats(0, 1)


@given(st.integers(64, 2600), st.integers(64, 1500), st.lists(st.tuples(SHARES, SHARES, SHARES, SHARES), max_size=8))
def test_sheets_cover_every_region_at_every_level_and_their_tiles_lie_apart(width, height, shares):
    regions = [(x * width, y * height, (1 - x) * a * width, (1 - y) * d * height) for x, y, a, d in shares]
    levels, covered = range(1, 4), np.zeros((4, height // 2, width // 2), bool)
    for sheet in frame_sheets(Pyramid(np.zeros((height, width), np.uint8)), levels, regions):
        used = np.zeros((max(tile.bottom for tile in sheet), max(tile.right for tile in sheet)), int)
        for tile in sheet:
            used[tile.y : tile.bottom, tile.x : tile.right] += 1
            covered[tile.level, max(tile.rows[0], 0) : tile.rows[1], max(tile.columns[0], 0) : tile.columns[1]] = True
        assert used.max() == 1 and used.size <= TILE_PX**2 and not any(side % STRIDE_PX for side in used.shape)
    for level in levels:
        for x, y, across, down in np.array(regions).reshape(-1, 4) / 2**level:
            assert covered[level, int(y) : int(y + down), int(x) : int(x + across)].all()


def test_a_face_of_any_size_is_found_in_or_beside_a_region_and_not_far_from_one(prior):
    locator = make_analyser(prior).locator
    for size in (40, 60, 100, 160, 230):
        actor = Actor(STRANGER, [Waypoint(0, 220, 220, size), Waypoint(1, 220, 220, size)])
        pyramid = Pyramid(as_grey(next(iter(doorway([actor], 1)))))
        (face,) = locator.find(pyramid, Motion(((210, 220, 20, 20),)))
        assert abs(face.centre - (220 + 220j)) < 0.2 * size
        assert len(locator.find(pyramid, Motion(((220 + 0.55 * size, 220, 20, 20),)))) == 1  # a hand beside it
        assert size > 100 or locator.find(pyramid, Motion(((620, 460, 20, 20),))) == []
