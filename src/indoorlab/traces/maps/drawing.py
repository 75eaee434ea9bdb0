"""A user's plan of one floor: an image, or the shapes of its walls and rooms."""

from dataclasses import dataclass, field

import numpy as np
import shapely

from indoorlab.core.serialization import Arrays


@dataclass(frozen=True)
class PlanImage:
    """An image and its position. Pixel (0, 0) is its top left corner, and pixel y points down."""

    pixels: np.ndarray  # (height, width, 3), RGB as uint8
    affine: np.ndarray  # (2, 3): maps (pixel x, pixel y, 1) to metres

    @property
    def footprint(self) -> shapely.Polygon:
        """The area that the image covers, in metres."""
        height, width = self.pixels.shape[:2]
        corners = np.array([[0, 0, 1], [width, 0, 1], [width, height, 1], [0, height, 1]])
        return shapely.Polygon(corners @ self.affine.T)

    def sample_pixels(self, xy: np.ndarray) -> np.ndarray:
        """Return the colour (points, 3) of the pixel nearest to each row of `xy`, in metres."""
        columns, rows = np.linalg.solve(self.affine[:, :2], (xy - self.affine[:, 2]).T).astype(int)
        height, width = self.pixels.shape[:2]
        return self.pixels[rows.clip(0, height - 1), columns.clip(0, width - 1)]


@dataclass(frozen=True)
class Drawing:
    """A plan as the user gave it, in the metres and axes of the survey's waypoints."""

    image: PlanImage | None = None
    # Lines are walls, and polygons are rooms or outlines.
    shapes: shapely.GeometryCollection = field(default_factory=shapely.GeometryCollection)

    @property
    def is_empty(self) -> bool:
        return self.image is None and self.shapes.is_empty

    @property
    def footprint(self) -> shapely.Geometry:
        """The convex area that the drawing covers."""
        return self.image.footprint if self.image else self.shapes.convex_hull

    def to_arrays(self) -> Arrays:
        """Serialise the drawing, with its shapes as well-known binary (WKB)."""
        arrays = {"shapes": np.frombuffer(shapely.to_wkb(self.shapes), np.uint8)}
        if self.image:
            arrays |= {"pixels": self.image.pixels, "affine": self.image.affine}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Drawing:
        """Invert `to_arrays`."""
        image = PlanImage(arrays["pixels"], arrays["affine"]) if "pixels" in arrays else None
        return cls(image, shapely.from_wkb(arrays["shapes"].tobytes()))
