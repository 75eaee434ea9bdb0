"""Decoding of a plan's PNG or JPEG image to a downsampled RGB array."""

import math
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from indoorlab.core.errors import InputError
from indoorlab.core.files import validate_file_size

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg")
MAX_INPUT_PIXELS = 150_000_000  # an A0 sheet at 300 dpi
MAX_SAVED_PIXELS = 2_000_000
_MAX_FILE_MB = 500


@dataclass(frozen=True)
class DecodedImage:
    """An image file, with each square of `reduction` by `reduction` pixels averaged into one."""

    path: Path
    size: tuple[int, int]  # the width and height in the file's pixels, as a viewer shows them
    reduction: int
    pixels: np.ndarray  # (height, width, 3), RGB as uint8


def read_image(path: Path) -> DecodedImage:
    """Decode the image at `path` on a white background, with at most `MAX_SAVED_PIXELS`.

    Raises:
        InputError: If the file is not a PNG or JPEG image, or exceeds `MAX_INPUT_PIXELS`.
    """
    validate_file_size(path, _MAX_FILE_MB)
    size_error = InputError(f"{path}: exceeds the limit of {MAX_INPUT_PIXELS:,} pixels")
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(path, formats=("PNG", "JPEG")) as file,
        ):
            if file.width * file.height > MAX_INPUT_PIXELS:
                raise size_error
            ImageOps.exif_transpose(file, in_place=True)
            image, reduction = _convert_to_8_bits(file), _choose_reduction(*file.size)
            reduced_image = image.reduce(reduction).convert("RGBA")
    except Image.DecompressionBombError:
        raise size_error from None
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"{path}: not a readable PNG or JPEG image ({error})") from error
    canvas = Image.new("RGBA", reduced_image.size, "white")
    canvas.alpha_composite(reduced_image)
    return DecodedImage(path, image.size, reduction, np.asarray(canvas.convert("RGB")))


def _convert_to_8_bits(image: Image.Image) -> Image.Image:
    """Return `image` in a mode that `Image.reduce` averages correctly."""
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        return image if image.mode == "RGBA" else image.convert("RGBA")
    return image if image.mode in ("L", "RGB") else image.convert("RGB")


def _choose_reduction(width: int, height: int) -> int:
    reduction = math.ceil(math.sqrt(width * height / MAX_SAVED_PIXELS))
    while math.ceil(width / reduction) * math.ceil(height / reduction) > MAX_SAVED_PIXELS:
        reduction += 1
    return reduction
