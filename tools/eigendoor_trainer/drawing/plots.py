"""What `explain` and `paper` share of matplotlib."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from edge_app.adapters.files import write_atomically
from edge_app.core.arrays import FloatArray
from edge_app.core.face import Face
from eigendoor_trainer.drawing.panels import Panel

GOOD, BAD, QUIET = "#17695a", "#c2501f", "#7a828c"


@contextmanager
def plain_text() -> Iterator[None]:
    """Within it, a name with dollar signs stays text."""
    with rc_context({"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}):
        yield


def show(axes: Axes, picture: FloatArray, title: str, **options: object) -> None:
    axes.imshow(picture[..., ::-1] if picture.ndim == 3 else picture, **{"cmap": "gray", **options})  # type: ignore[arg-type]
    axes.set_title(title)
    axes.set_axis_off()


def show_panel(axes: Axes, panel: Panel) -> None:
    show(axes, panel.picture, panel.title, clim=panel.levels, interpolation="bicubic")


def outline(axes: Axes, face: Face) -> None:
    x, y, width, height = face.box
    axes.add_patch(Rectangle((x, y), width, height, fill=False, edgecolor=GOOD, linewidth=2))


def save(figure: Figure, path: Path) -> None:
    content = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # about letters that the font lacks
        figure.savefig(content, format="png", dpi=110)
    write_atomically(path, content.getvalue())
