"""The common style of figures, and their output as PNG, PDF and a PNG for narrow screens."""

from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import numpy as np
import seaborn as sns
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from indoorlab.core.files import atomic_write
from indoorlab.papers.plotting import PHONE_WIDTH_IN, LegendFigure, Panels
from indoorlab.report.fonts import apply_fallback_fonts

_DPI, _CSS_DPI = 160, 96
_NEAR_WHITE_LEVEL = 250
_PANEL_MARGIN_PX = 4
_MAX_CROPPED_WIDTH_IN = 4.3  # a phone shrinks the labels of a wider panel too much
_FONT_SIZE_PT = 9  # for every label; it is 12 CSS pixels on the page
_FONT_SIZE_KEYS = ("font.size", "axes.labelsize", "axes.titlesize", "legend.fontsize")
_RC_PARAMS = dict.fromkeys(
    (*_FONT_SIZE_KEYS, "xtick.labelsize", "ytick.labelsize"), _FONT_SIZE_PT
) | {
    "font.family": "DejaVu Sans",  # bundled with matplotlib, so identical on every machine
    "text.parse_math": False,  # a $ in a dataset or method name is literal
    "pdf.fonttype": 42,  # TrueType, because publishers reject Type 3 fonts
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titley": 1.0,  # a fixed position, because searching for one is slow
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "legend.handlelength": 2.6,
    "legend.columnspacing": 1.0,
    "legend.handletextpad": 0.5,
}


@dataclass(frozen=True)
class SavedImage:
    path: Path
    width: int  # in CSS pixels, at which its labels match the page's small text
    height: int


@dataclass(frozen=True)
class SavedFigure:
    wide: SavedImage
    narrow: SavedImage | None  # with stacked panels; None if the wide image fits a phone
    pdf_path: Path
    notes: list[str]  # for the caption


def set_style() -> None:
    """Apply the report's theme to matplotlib's global settings."""
    sns.set_theme("paper", "ticks", rc=_RC_PARAMS)


def save_figure(figure: Figure, directory: Path, key: str) -> SavedFigure:
    """Write KEY.png, KEY.pdf and, if `figure` has a narrow layout, KEY-narrow.png to `directory`.

    This modifies `figure`: it may change its fonts and rearrange its axes.
    """
    notes, pdf_path = apply_fallback_fonts(figure), directory / f"{key}.pdf"
    wide_image = _render_figure(figure)
    panel_images = _crop_panels(figure, wide_image)
    with atomic_write(pdf_path) as temporary_path:
        figure.savefig(
            temporary_path, bbox_inches=_get_bbox_mode(figure), metadata={"CreationDate": None}
        )
    narrow_path, saved_narrow_image = directory / f"{key}-narrow.png", None
    narrow_path.unlink(missing_ok=True)
    if panel_images:
        saved_narrow_image = _save_png(_stack_images(panel_images), narrow_path)
    elif isinstance(figure, LegendFigure) and figure.build_narrow_figure:
        apply_fallback_fonts(narrow_figure := figure.build_narrow_figure())
        saved_narrow_image = _save_png(_render_figure(narrow_figure), narrow_path)
    saved_wide_image = _save_png(wide_image, directory / f"{key}.png")
    return SavedFigure(saved_wide_image, saved_narrow_image, pdf_path, notes)


def _crop_panels(figure: Figure, image: Image.Image) -> list[Image.Image]:
    """Return a narrow legend and each panel of `image`, or [] unless the panels fit a phone.

    Stacking these costs a fraction of laying out and drawing `figure` again.
    """
    if not (isinstance(figure, Panels) and figure.build_narrow_figure):
        return []
    panel_images = []
    for axis in figure.panels:
        box = (axis.get_tightbbox() or axis.bbox).padded(_PANEL_MARGIN_PX)
        if box.width > _MAX_CROPPED_WIDTH_IN * _DPI:
            return []
        left, bottom, right, top = np.clip(box.extents, 0, image.size * 2).round().tolist()
        panel_images.append(image.crop((left, image.height - top, right, image.height - bottom)))
    if not figure.legend_handles:
        return panel_images
    legend_figure = LegendFigure(PHONE_WIDTH_IN, 0.02)
    legend_figure.legend_handles = figure.legend_handles
    apply_fallback_fonts(legend_figure.add_legend())
    legend_figure.set_layout_engine(None)
    return [_render_figure(legend_figure), *panel_images]


def _stack_images(images: list[Image.Image]) -> Image.Image:
    """Return `images` centred in one column."""
    tops = np.cumsum([0, *(image.height + 2 * _PANEL_MARGIN_PX for image in images)])
    column = Image.new("RGB", (max(image.width for image in images), int(tops[-1])), "white")
    for image, top in zip(images, tops, strict=False):
        column.paste(image, ((column.width - image.width) // 2, int(top)))
    return column


def _get_bbox_mode(figure: Figure) -> str | None:
    """Return "tight" for a plugin's figure, whose artists may extend beyond its edges.

    A `LegendFigure` stays within its edges, and cropping would render it twice.
    """
    return None if isinstance(figure, LegendFigure) else "tight"


def _render_figure(figure: Figure) -> Image.Image:
    if isinstance(figure, LegendFigure) and (engine := figure.get_layout_engine()):
        # Compute the layout once, instead of once per file format.
        FigureCanvasAgg(figure)
        figure.set_dpi(_DPI)
        engine.execute(figure)
        figure.set_layout_engine(None)
    buffer = BytesIO()
    figure.savefig(
        buffer, dpi=_DPI, bbox_inches=_get_bbox_mode(figure), pil_kwargs={"compress_level": 0}
    )
    return Image.open(buffer).convert("RGB")


def _save_png(image: Image.Image, path: Path) -> SavedImage:
    # A palette reduces the file to a third of its size.
    image = image.quantize(method=Image.Quantize.FASTOCTREE)
    # The palette's white is a mean of near-white pixels, which would be visible on a white page.
    image.putpalette(
        [255 if level > _NEAR_WHITE_LEVEL else level for level in image.getpalette() or []]
    )
    with atomic_write(path) as temporary_path:
        image.save(temporary_path, "PNG", dpi=(_DPI, _DPI))
    return SavedImage(path, *(round(pixel_count * _CSS_DPI / _DPI) for pixel_count in image.size))
