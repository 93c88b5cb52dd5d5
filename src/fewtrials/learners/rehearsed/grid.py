"""Value iteration on a grid over the coordinates that matter, where those are few."""

import numpy as np

from fewtrials.arrays import Floats, Integers
from fewtrials.jit import routine
from fewtrials.learners.rehearsed.rehearsal import ALIVE, VALUE, Luck
from fewtrials.learners.rehearsed.rules import MOST_AXES, Grid, Rule, corners, linear_rule
from fewtrials.learners.rehearsed.stage import Stage
from fewtrials.models.numeric.fitting import Model
from fewtrials.models.numeric.regression import DRAWS
from fewtrials.models.numeric.world import LANES, Singles, singles

MOST_ALONG_AXIS = 200
MOST_SCORES = 150_000  # their moves take up to 80 MB


def fits_grid(model: Model) -> bool:
    return len(model.world.moving) <= MOST_AXES


def iterate_values(stage: Stage, nodes: int, margin: float) -> Rule:
    """The greedy rule on about that many nodes, which reach `margin` beyond the visited states."""
    model, world = stage.model, stage.model.world
    grid, points = _lay_out(model, min(nodes, MOST_SCORES // len(world.codes)), margin)
    actions, states = len(world.codes), stage.inputs(points)
    lucks = _lucks(model, grid)
    shape = len(points), actions, len(lucks), 2 ** len(grid.nodes)
    targets, shares = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    rewards, weights = np.zeros(shape[:2], np.float32), np.zeros((actions, world.features + 1))
    for action in range(actions):
        weights[:, -1] = np.arange(actions) == action
        for place, shocks in enumerate(lucks):
            moved, draws = states.copy(), np.full(len(states), place % 2 * DRAWS // 2)
            luck = Luck(draws, shocks, np.zeros((len(states), LANES), np.uint32))
            results = stage.run(linear_rule(weights), moved, luck, 1)
            value, alive = results[[VALUE, ALIVE]].reshape(2, -1)[:, : len(points)] / len(lucks)
            rewards[:, action] += value
            _link(grid, moved, singles(alive * stage.aim.discount), targets, shares, action, place)
    flat = len(points), actions, -1
    scores = _sweep(rewards, targets.reshape(flat), shares.reshape(flat), stage.horizon)
    scores -= scores.max(axis=1, keepdims=True)
    return linear_rule(0 * weights)._replace(grid=grid._replace(scores=scores))


def _lay_out(model: Model, nodes: int, margin: float) -> tuple[Grid, Floats]:
    """A grid without scores, and the coordinates of its nodes."""
    world, axes = model.world, model.world.moving
    low, high = model.visited.min(axis=0), model.visited.max(axis=0)
    spacings = np.pad(world.lattice[:, 0], (0, model.encoding.angles))[axes]
    levels = np.rint((high - low)[axes] / np.where(spacings > 0, spacings, np.inf)) + 1
    counted = (spacings > 0) & (levels <= nodes ** (1 / len(axes)))
    side = (nodes / levels[counted].prod()) ** (1 / max(1, int((~counted).sum())))
    side = int(np.clip(side, 4, MOST_ALONG_AXIS))
    lines, features = [], []
    for axis, count, is_counted in zip(axes, levels, counted, strict=True):
        is_angle = axis >= world.plain
        features.append((axis, axis + model.encoding.angles if is_angle else -1))
        if is_angle:
            lines.append(np.linspace(-np.pi, np.pi, side, endpoint=False))
        elif is_counted:
            lines.append(low[axis] + world.lattice[axis, 0] * np.arange(max(2, count)))
        else:
            ends = np.clip([low[axis] - margin, high[axis] + margin], *world.walls[axis])
            lines.append(np.linspace(ends[0], max(ends[1], ends[0] + 1e-3), side))
    points = np.zeros((np.prod([len(line) for line in lines]), len(low)))
    points[:, axes] = np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1).reshape(len(points), -1)
    grid = Grid(
        features=np.array(features),
        low=np.array([line[0] for line in lines], np.float64),
        spacing=np.array([line[1] - line[0] for line in lines], np.float64),
        nodes=np.array([len(line) for line in lines]),
        scores=np.zeros((0, len(world.codes)), np.float32),
    )
    return grid, points


def _lucks(model: Model, grid: Grid) -> list[Singles]:
    """Noise for the outcomes of a move. Interpolation already blurs as much as faint noise."""
    world, noise = model.world, np.array([own.std(axis=0) for own in model.residuals]).T
    noisy = world.moving[noise[world.moving].mean(axis=1) > 0.3 * grid.spacing]
    patterns = np.array([[1, 1, 1, 1], [-1, -1, -1, -1], [1, -1, 1, -1], [-1, 1, -1, 1]])
    lucks = np.zeros((4 if len(noisy) > 1 else 2, world.size + world.features, len(world.codes)))
    lucks[:, : world.size] = np.transpose([own.mean(axis=0) for own in model.residuals])
    lucks[:, noisy] += patterns[: len(lucks), : len(noisy), None] * noise[noisy]
    return list(singles(lucks[..., None]))


@routine
def _link(
    grid: Grid,
    moved: Singles,
    weight: Singles,
    targets: Integers,
    shares: Singles,
    action: int,
    luck: int,
) -> None:
    for node in range(len(weight)):
        own = shares[node, action, luck]
        corners(grid, moved[node // LANES], node % LANES, targets[node, action, luck], own)
        for corner in range(len(own)):
            own[corner] *= weight[node]


@routine
def _sweep(rewards: Singles, targets: Integers, shares: Singles, sweeps: int) -> Singles:
    """The scores with that many steps to go.

    Updating in place would be quicker, but where episodes never end, it favours the moves that
    follow the order of the nodes.
    """
    nodes, actions = rewards.shape
    scores = np.zeros((nodes, actions), np.float32)
    values, newer = np.zeros(nodes, np.float32), np.zeros(nodes, np.float32)
    for _ in range(sweeps):
        for node in range(nodes):
            best = np.float32(-np.inf)
            for action in range(actions):
                total = rewards[node, action]
                for link in range(targets.shape[2]):
                    target = np.uint32(targets[node, action, link])
                    total += shares[node, action, link] * values[target]
                scores[node, action], best = total, max(best, total)
            newer[node] = best
        values, newer = newer, values
    return scores
