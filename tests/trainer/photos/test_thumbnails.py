import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from eigendoor_trainer.photos import thumbnails
from eigendoor_trainer.photos.extraction import extract_faces
from eigendoor_trainer.photos.image_io import read_photo
from support.cli import saved, snapshot
from support.house import ANNA, BEN


@pytest.mark.parametrize("of_the_face", [True, False])
def test_a_large_jpeg_is_decoded_small_and_gives_the_same_thumbnail(prior, tmp_path, monkeypatch, of_the_face):
    pair, exif = snapshot(ANNA, BEN), Image.Exif()
    large = pair.resize((4 * pair.width + 3, 4 * pair.height + 1))
    exif[ExifTags.Base.Orientation] = 6
    whole = saved(large, tmp_path / "a.bmp")
    jpeg = saved(large.transpose(Image.Transpose.ROTATE_90), tmp_path / "a.jpg", exif=exif)
    face, read = next(extract_faces(prior, [whole])).looks[0].face if of_the_face else None, []
    monkeypatch.setattr(thumbnails, "read_photo", lambda *a, **k: read.append(read_photo(*a, **k)) or read[-1])
    small = [cv2.imdecode(np.frombuffer(thumbnails.thumbnail(path, face), np.uint8), 1) for path in (whole, jpeg)]
    assert read[0].size >= 15 * read[1].size
    assert cv2.absdiff(*small).mean() < 4
