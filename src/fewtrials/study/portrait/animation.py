"""One episode of the policy, as an animated picture."""

import io
from typing import Any

import numpy as np
from PIL import Image

from fewtrials.run.environments import Env
from fewtrials.run.run import Run
from fewtrials.study.reporting.figures import Picture

MOST_STEPS, MOST_FRAMES = 1000, 120
LARGEST_SIDE = 480  # pixels
LONGEST, LAST_FRAME = 20_000, 1000  # milliseconds


def renders(env: Env) -> bool:
    return "rgb_array" in env.unwrapped.metadata.get("render_modes", ())


def animation(run: Run, env: Env) -> Picture:
    env.unwrapped.render_mode = "rgb_array"
    observation, info = env.reset(seed=0)
    frames, stride = [_frame(env.render())], 1
    steps, total, over = 0, 0.0, False
    while not over and steps < MOST_STEPS:
        action = run.policy(observation, info.get("action_mask"), first=steps == 0)
        observation, reward, terminated, truncated, info = env.step(action)
        steps, total, over = steps + 1, total + float(reward), terminated or truncated
        if over or steps % stride == 0:
            frames.append(_frame(env.render()))
        if len(frames) > MOST_FRAMES:  # the episode's length is not known in advance
            frames, stride = frames[::2], 2 * stride
    pause = min(1000 * stride / (env.metadata.get("render_fps") or 30), LONGEST / len(frames))
    pauses = [max(20, pause)] * (len(frames) - 1) + [LAST_FRAME]
    buffer = io.BytesIO()
    frames[0].save(buffer, "GIF", save_all=True, append_images=frames[1:], duration=pauses, loop=0)
    caption = f"{'An' if over else 'The start of an'} episode of the policy"
    return Picture(
        "policy", f"{caption}: {steps:,} steps, return {total:.5g}.", {"gif": buffer.getvalue()}
    )


def _frame(pixels: Any) -> Image.Image:
    image = Image.fromarray(np.asarray(pixels, np.uint8)).convert("RGB")
    image.thumbnail((LARGEST_SIDE, LARGEST_SIDE))
    return image.quantize(64, Image.Quantize.FASTOCTREE)
