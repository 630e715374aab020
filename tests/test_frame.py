import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_app.core.frame import ColourFrame, RetimedFrame, RotatedFrame, YuvFrame, with_aspect


def yuv(width, height, across=2, down=2, seed=0, **coding):
    rng, chroma = np.random.default_rng(seed), (-(-height // down), -(-width // across))
    luma, blue, red = (
        cv2.blur(rng.integers(0, 256, shape, np.uint8), (3, 3)) for shape in ((height, width), chroma, chroma)
    )
    return YuvFrame(luma, blue, red, 0, **coding)


@given(
    st.tuples(st.integers(9, 40), st.integers(9, 40), st.sampled_from([1, 2]), st.sampled_from([1, 2])),
    st.sampled_from([None, 16 / 9, 0.75]),
    st.tuples(st.sampled_from([0, 90, 180, 270]), st.booleans(), st.booleans()),
    st.data(),
)
def test_a_colour_region_is_that_part_of_the_colour_picture(shape, aspect, orientation, data):
    for original in (yuv(*shape), ColourFrame(yuv(*shape).colour, 0)):
        frame = RetimedFrame(RotatedFrame(with_aspect(original, aspect) if aspect else original, *orientation), 1)
        (left, right), (top, bottom) = (
            sorted(data.draw(st.sets(st.integers(0, side), min_size=2, max_size=2))) for side in frame.size
        )
        region = frame.colour_region(left, top, right, bottom)
        assert frame.grey.shape == frame.colour.shape[:2] == frame.size[::-1]
        assert cv2.absdiff(region, frame.colour[top:bottom, left:right]).max() <= (4 if aspect else 0)


def test_a_region_and_the_grey_pictures_convert_no_whole_frame():
    frame = yuv(640, 480, full_range=False)
    wide = with_aspect(frame, 16 / 9)
    assert (wide.colour_region(10, 10, 90, 50).shape, wide.grey.shape, wide.small.shape) == (
        (40, 80, 3),
        (480, 854),
        (120, 214),
    )
    assert "colour" not in vars(frame) | vars(wide)


@pytest.mark.parametrize(("full_range", "grey"), [(True, [0, 16, 126, 235, 255]), (False, [0, 0, 128, 255, 255])])
def test_videos_range_is_stretched_to_black_and_white(full_range, grey):
    luma, chroma = np.uint8([[0, 16, 126, 235, 255]]), np.full((1, 3), 128, np.uint8)
    frame = YuvFrame(luma, chroma, chroma, 0, full_range)
    assert frame.grey[0].tolist() == frame.small[0].tolist() == frame.colour[0, :, 1].tolist() == grey


def test_a_forced_shape_replaces_a_declared_one():
    frame = yuv(64, 48)
    assert with_aspect(with_aspect(frame, 16 / 9), 4 / 3) is frame
