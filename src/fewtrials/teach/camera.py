"""What the page shows of an environment: a picture, or text, or else the observation's numbers."""

import base64
import io

import numpy as np
from PIL import Image
from rich.text import Text

from fewtrials.arrays import Floats
from fewtrials.run.environments import Env
from fewtrials.spaces.observations import LARGEST_GRID
from fewtrials.spaces.sensor import Sensor
from fewtrials.teach.messages import Data

MODES = ("rgb_array", "ansi")
LARGEST = 1000  # pixels a side
SHARP_AREA = 300**2  # a smaller picture is enlarged on the page, where JPEG's blur would show
PAPER = 240
MOST_CHARACTERS = 20_000


class Camera:
    def __init__(self, env: Env | None, sensor: Sensor) -> None:
        self.env, self.sensor = env, sensor
        self.trouble = ""  # why there is no picture, if there should be one
        if env is not None and env.render_mode is None:
            # Set afterwards, because making a real device's environment twice may not be harmless.
            offered = env.metadata.get("render_modes", ())
            env.unwrapped.render_mode = next((mode for mode in MODES if mode in offered), None)

    def picture(self, vector: Floats) -> Data:
        if self.env is not None and self.env.render_mode in MODES and not self.trouble:
            try:
                drawn: object = self.env.render()
                return _text(drawn) if isinstance(drawn, str) else _image(drawn)
            except Exception as error:  # the lesson can go on without its picture
                self.trouble = f"The task could not be drawn ({type(error).__name__}: {error})."
        return self.numbers(vector, self.trouble)

    def numbers(self, vector: Floats, note: str) -> Data:
        layout = self.sensor.codec.layout
        if (layout.category & np.isinf(layout.high)).any():  # a grid's digest would say nothing
            with np.printoptions(threshold=LARGEST_GRID, linewidth=400):
                return _text(f"{self.sensor.decode(vector)}\n{note}")
        return {"numbers": vector[: layout.width].tolist(), "note": note}


def _image(pixels: object) -> Data:
    image = Image.fromarray(np.asarray(pixels, np.uint8)).convert("RGB")
    image.thumbnail((LARGEST, LARGEST), Image.Resampling.BOX)
    buffer = io.BytesIO()
    if image.width * image.height < SHARP_AREA:
        image.save(buffer, "PNG", compress_level=1)
    else:
        image.save(buffer, "JPEG", quality=90, subsampling=0)
    # Blank paper is continued into the margins. Any other colour would look like more scenery.
    corner = np.asarray(image.getpixel((0, 0)))
    ground = corner.tolist() if corner.min() >= PAPER else None
    return {"image": base64.b64encode(buffer.getvalue()).decode(), "ground": ground}


def _text(ansi: str) -> Data:
    """Colours often carry the state, as in FrozenLake, so they are kept as marks."""
    text = Text.from_ansi(ansi[:MOST_CHARACTERS].strip("\n"))
    pieces, done = [], 0
    for span in text.spans:
        colour = getattr(span.style, "color", None)
        ground = getattr(span.style, "bgcolor", None)
        shades = [shade and shade.get_truecolor().hex for shade in (colour, ground)]
        pieces += [[text.plain[done : span.start]], [text.plain[span.start : span.end], *shades]]
        done = span.end
    return {"text": [*pieces, [text.plain[done:]]]}
