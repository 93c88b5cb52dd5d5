"""Microseconds for an Adam update and for a predicted row, on small and large networks."""

import time

import numpy as np

from fewtrials.randomness import stream
from fewtrials.values.network.fitting import Examples, fit
from fewtrials.values.network.layers import network, predict
from fewtrials.values.network.optimisers import ADAM, optimiser

ROWS, UPDATES = 20_000, 2000


def measure(sizes: tuple[int, ...], batch: int) -> tuple[float, float]:
    generator, random = np.random.default_rng(0), stream(0, "benchmark")
    inputs = generator.normal(size=(ROWS, sizes[0])).astype(np.float32)
    targets = np.sin(inputs[:, : sizes[-1]])
    examples, layers = Examples(inputs, targets, np.ones_like(targets)), network(sizes, generator)
    rule = optimiser(ADAM, len(layers.weights), 1e-3)
    fit(layers, rule, examples, 1, batch, random)
    predict(layers, inputs)
    start = time.process_time()
    fit(layers, rule, examples, UPDATES, batch, random)
    fitted = time.process_time()
    predict(layers, inputs)
    return 1e6 * (fitted - start) / UPDATES, 1e6 * (time.process_time() - fitted) / ROWS


if __name__ == "__main__":
    print("| Layers | Batch | An Adam update | A predicted row |\n| --- | --- | --- | --- |")
    for sizes, batch in (((8, 64, 64, 4), 64), ((40, 256, 256, 4), 128)):
        update, row = measure(sizes, batch)
        print(f"| {'-'.join(map(str, sizes))} | {batch} | {update:.0f} µs | {row:.2f} µs |")
