"""Named arrays as bytes, with no pickle."""

import io
from zipfile import ZipFile

import numpy as np

from fewtrials.arrays import State

LARGEST_STATE = 2**32  # bytes; above what the largest value function takes with its traces


def packed(state: State) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **state)
    return buffer.getvalue()


def unpacked(data: bytes) -> State:
    with ZipFile(io.BytesIO(data)) as archive:
        if (size := sum(member.file_size for member in archive.infolist())) > LARGEST_STATE:
            raise ValueError(f"its arrays would take {size:,} bytes")
    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        return dict(arrays)
