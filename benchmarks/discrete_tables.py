"""Tasks as tables of outcomes, and ways to vary them."""

import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from scipy import stats

Outcome = tuple[float, int, float, bool]  # probability, next state, reward, terminated
MOVES = ((0, 1), (1, 0), (0, -1), (-1, 0))


class Table(NamedTuple):
    outcomes: list[list[list[Outcome]]]
    starts: np.ndarray
    horizon: int
    shape: tuple[int, ...] = ()  # if given, the state is observed as these digits
    endless: bool = False  # the horizon serves only to score a policy


def toy_text(name: str, horizon: int = 200, **options: Any) -> Table:
    env = gym.make(name, **options).unwrapped
    outcomes = [list(actions.values()) for actions in env.P.values()]
    return Table(outcomes, env.initial_state_distrib, horizon)


def mapped(table: Table, change: Callable[..., list[Outcome]]) -> Table:
    """Replace each outcome by a list of them."""
    outcomes = [
        [[new for old in listed for new in change(*old)] for listed in actions]
        for actions in table.outcomes
    ]
    return table._replace(outcomes=outcomes)


def rescaled(table: Table, factor: float, shift: float = 0.0) -> Table:
    return mapped(table, lambda p, to, reward, ends: [(p, to, factor * reward + shift, ends)])


def noisy(table: Table, size: float) -> Table:
    offsets = size * np.array([-1.5, -0.5, 0.5, 1.5]) / np.sqrt(1.25)
    return mapped(table, lambda p, to, r, ends: [(p / 4, to, r + e, ends) for e in offsets])


def relabelled(table: Table) -> Table:
    """The states' numbers say nothing."""
    label = np.random.default_rng(1).permutation(len(table.starts))
    moved, order = mapped(table, lambda p, to, *rest: [(p, label[to], *rest)]), label.argsort()
    return Table([moved.outcomes[old] for old in order], table.starts[order], table.horizon)


def distracted(table: Table, values: int) -> Table:
    """A second entry of the observation is drawn afresh at every step."""
    wide = mapped(
        table, lambda p, to, *rest: [(p / values, to * values + n, *rest) for n in range(values)]
    )
    outcomes = [actions for actions in wide.outcomes for _ in range(values)]
    starts = table.starts.repeat(values) / values
    return Table(outcomes, starts, table.horizon, (len(table.starts), values))


def masked(table: Table) -> Table:
    """Actions that do nothing are not allowed."""
    outcomes = [
        [listed * any(to != state for _, to, _, _ in listed) for listed in actions]
        for state, actions in enumerate(table.outcomes)
    ]
    return table._replace(outcomes=outcomes)


def rooms(side: int, slip: float = 0.0, cost: float = 0.0) -> Table:
    """Four rooms, with a prize in the corner opposite the start."""
    middle, doors = side // 2, (side // 4, 3 * side // 4)

    def outcome(row: int, column: int, move: tuple[int, int], chance: float) -> Outcome:
        y, x = row + move[0], column + move[1]
        wall = (y == middle and x not in doors) or (x == middle and y not in doors)
        if wall or not (0 <= y < side and 0 <= x < side):
            y, x = row, column
        ends = y == x == side - 1
        return chance, y * side + x, ends - cost, ends

    outcomes = [
        [
            [outcome(*cell, move, 1 - slip)]
            + [outcome(*cell, other, slip / 4) for other in MOVES if slip]
            for move in MOVES
        ]
        for cell in itertools.product(range(side), repeat=2)
    ]
    return Table(outcomes, np.eye(1, side * side)[0], 10 * side, (side, side))


def river_swim(length: int) -> Table:
    """Strehl and Littman (2008): a trifle downstream, and a prize far up against the current."""
    last = length - 1
    outcomes = [
        [
            [(1.0, max(state - 1, 0), 0.005 * (state == 0), False)],
            [
                (0.05, max(state - 1, 0), 0.0, False),
                (0.6, state, float(state == last), False),
                (0.35, min(state + 1, last), float(state == last), False),
            ],
        ]
        for state in range(length)
    ]
    return Table(outcomes, np.eye(1, length)[0], 500, endless=True)


def bandit(arms: int) -> Table:
    chances = np.random.default_rng(2).permutation(np.linspace(0.1, 0.9, arms))
    return Table([[[(p, 0, 1.0, True), (1 - p, 0, 0.0, True)] for p in chances]], np.ones(1), 1)


def testbed(contexts: int, arms: int) -> Table:
    """Sutton and Barto (2018), section 2.3, with other arms in each context."""
    means = np.random.default_rng(5).normal(size=(contexts, arms))
    noise = stats.norm.ppf(np.arange(0.5, 200) / 200)
    outcomes = [
        [[(1 / len(noise), state, reward, True) for reward in mean + noise] for mean in row]
        for state, row in enumerate(means)
    ]
    return Table(outcomes, np.ones(contexts) / contexts, 1)


def random_graph(states: int, actions: int) -> Table:
    random = np.random.default_rng(3)

    def pair() -> list[Outcome]:
        reward, targets = random.random() ** 4, random.choice(states, 3, replace=False)
        return [
            (p, to, reward, False) for p, to in zip(random.dirichlet([1] * 3), targets, strict=True)
        ]

    outcomes = [[pair() for _ in range(actions)] for _ in range(states)]
    return Table(outcomes, np.eye(1, states)[0], 200, endless=True)


def stock(capacity: int) -> Table:
    """Order up to four items a day, sell what is asked for, and pay for storage."""

    def day(held: int, order: int, demand: int) -> Outcome:
        offered = min(held + order, capacity)
        sold = min(offered, demand)
        return 0.25, offered - sold, 3.0 * sold - order - 2.0 * (order > 0) - 0.3 * offered, False

    outcomes = [
        [[day(held, order, demand) for demand in range(4)] for order in range(5)]
        for held in range(capacity + 1)
    ]
    return Table(outcomes, np.eye(1, capacity + 1)[0], 200, endless=True)


def windy(gusts: tuple[int, ...] = (0,)) -> Table:
    """Sutton and Barto (2018), example 6.5. Where there is wind, a gust is added to it."""
    wind = (0, 0, 0, 1, 1, 1, 2, 2, 1, 0)

    def outcome(row: int, column: int, move: tuple[int, int], gust: int) -> Outcome:
        y = min(6, max(0, row + move[0] - (wind[column] and wind[column] + gust)))
        to = 10 * y + min(9, max(0, column + move[1]))
        return 1 / len(gusts), to, -1.0, to == 37

    outcomes = [
        [[outcome(*cell, move, gust) for gust in gusts] for move in MOVES]
        for cell in itertools.product(range(7), range(10))
    ]
    return Table(outcomes, np.eye(1, 70, 30)[0], 200, (7, 10))


def key_and_door(side: int) -> Table:
    """A wall splits the grid. Its door opens to one who has picked up the key (action 4)."""
    shape = side, side, 2

    def outcome(row: int, column: int, key: int, action: int) -> Outcome:
        y, x = np.add((row, column), (*MOVES, (0, 0))[action]).clip(0, side - 1)
        if x == side // 2 and not (key and y == 1):
            y, x = row, column
        key = key or (action == 4 and (y, x) == (side - 1, 1))
        ends = y == x == side - 1
        return 1.0, np.ravel_multi_index((y, x, int(key)), shape), float(ends), ends

    outcomes = [[[outcome(*state, action)] for action in range(5)] for state in np.ndindex(shape)]
    return Table(outcomes, np.eye(1, len(outcomes))[0], 10 * side, shape)


def chain(length: int) -> Table:
    """Strens (2000): going back pays 2 and the far end 10. One action in five is swapped."""
    outcomes = []
    for state in range(length):
        on, back = (min(state + 1, length - 1), 10.0 * (state == length - 1)), (0, 2.0)
        ways = (on, back), (back, on)
        outcomes.append([[(0.8, *meant, False), (0.2, *other, False)] for meant, other in ways])
    return Table(outcomes, np.eye(1, length)[0], 1000)


def lock(length: int, actions: int) -> Table:
    """One action in each state leads on. The others lead back to the start."""
    code = np.random.default_rng(4).integers(actions, size=length)
    outcomes = [
        [
            [(1.0, (state + 1) % length, float(last), last) if right else (1.0, 0, 0.0, False)]
            for right in code[state] == np.arange(actions)
        ]
        for state in range(length)
        for last in [state == length - 1]
    ]
    return Table(outcomes, np.eye(1, length)[0], 5 * length)


def gambler(goal: int) -> Table:
    """Sutton and Barto (2018), example 4.3. Action n stakes n + 1."""

    def bet(held: int, stake: int) -> list[Outcome]:
        results = ((0.4, held + stake), (0.6, held - stake)) * (stake <= min(held, goal - held))
        return [(p, to, float(to == goal), to in (0, goal)) for p, to in results]

    outcomes = [[bet(held, n + 1) for n in range(goal // 2)] for held in range(goal + 1)]
    return Table(outcomes, np.pad(np.ones(goal - 1), 1) / (goal - 1), 100)


def queue(servers: int) -> Table:
    """Sutton and Barto (2018), example 10.2: serve a customer, or wait for one who pays more."""

    def turn(free: int, rank: int, serves: bool) -> list[Outcome]:
        left, pay = free - serves, serves * 2.0**rank
        chances = stats.binom.pmf(range(servers - left + 1), servers - left, 0.06)
        return [
            (p / 4, 4 * (left + freed) + next_rank, pay, False)
            for freed, p in enumerate(chances)
            for next_rank in range(4)
        ]

    shape = servers + 1, 4
    outcomes = [[turn(*at, False), turn(*at, at[0] > 0)] for at in np.ndindex(shape)]
    return Table(outcomes, np.eye(1, len(outcomes), 4 * servers)[0], 200, shape, endless=True)


def blackjack() -> Table:
    """Gymnasium's, except that a natural is like any other 21."""
    shape, cards = (32, 11, 2), [min(card, 10) for card in range(1, 14)]

    def drawn(total: int, ace: int, card: int) -> tuple[int, int]:
        hard = total - 10 * ace + card
        soft = (ace or card == 1) and hard <= 11
        return min(31, hard + 10 * soft), int(soft)

    @functools.cache
    def dealt(total: int, ace: int) -> np.ndarray:
        """The chances of the dealer's last total, which is 0 for a bust."""
        if total >= 17:
            return np.eye(22)[total * (total <= 21)]
        return np.mean([dealt(*drawn(total, ace, card)) for card in cards], axis=0)

    def number(shown: int, total: int, ace: int) -> int:
        return int(np.ravel_multi_index((total, shown, ace), shape))

    outcomes, starts = [], np.zeros(np.prod(shape))
    for state, (total, shown, ace) in enumerate(np.ndindex(shape)):
        ends = enumerate(dealt(*drawn(0, 0, shown)))
        stick = [(p, state, np.sign(total - other), True) for other, p in ends if p]
        hands = [drawn(max(total, 10 * ace), ace, card) for card in cards]
        hit = [(1 / 13, number(shown, *hand), -(hand[0] > 21), hand[0] > 21) for hand in hands]
        outcomes.append([stick, hit])
    for first, second, shown in itertools.product(cards, repeat=3):
        starts[number(shown, *drawn(*drawn(0, 0, first), second))] += 13.0**-3
    return Table(outcomes, starts, 20, shape)


def lake(size: int, seed: int, **options: Any) -> Table:
    return toy_text("FrozenLake-v1", desc=generate_random_map(size, 0.88, seed), **options)
