"""Pictures of the built-in tasks."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from fewtrials.arrays import Array

PAPER, INK, FAINT = (250, 250, 247), (52, 58, 70), (222, 224, 228)
AGENT, GOAL = (37, 99, 235), (22, 163, 74)
FINENESS = 2  # drawn larger and then reduced, for smooth edges

Colour = tuple[int, int, int]
Point = tuple[float, float]


class Canvas:
    """Draws in a task's own coordinates, with y pointing up. Thicknesses are in pixels."""

    def __init__(self, lower_left: Point, upper_right: Point, pixels: tuple[int, int]) -> None:
        self.image = Image.new("RGB", (FINENESS * pixels[0], FINENESS * pixels[1]), PAPER)
        self.pen = ImageDraw.Draw(self.image)
        self.origin = np.array([lower_left[0], upper_right[1]])
        self.factor = self.image.size / np.subtract(upper_right, lower_left) * (1, -1)

    def line(self, points: Sequence[Point], colour: Colour, thickness: int) -> None:
        self.pen.line(self._pixels(points), colour, FINENESS * thickness, "curve")

    def polygon(self, points: Sequence[Point], colour: Colour) -> None:
        self.pen.polygon(self._pixels(points), colour)

    def box(self, centre: Point, width: float, height: float, colour: Colour) -> None:
        signs = ((-1, -1), (1, -1), (1, 1), (-1, 1))
        corners = [(centre[0] + x * width / 2, centre[1] + y * height / 2) for x, y in signs]
        self.polygon(corners, colour)

    def dot(self, centre: Point, radius: float, colour: Colour) -> None:
        x, y = self._pixels([centre])
        reach = FINENESS * radius
        self.pen.ellipse((x - reach, y - reach, x + reach, y + reach), colour)

    def frame(self) -> Array:
        return np.array(self.image.reduce(FINENESS))

    def _pixels(self, points: Sequence[Point]) -> list[float]:
        flat: list[float] = ((np.array(points) - self.origin) * self.factor).ravel().tolist()
        return flat
