"""Feeds stored steps to an actor as if it were taking them."""

from fewtrials.engine.contracts import Actor
from fewtrials.jit import kernel
from fewtrials.memory.steps import Step, Steps


@kernel
def replay(actor: Actor, steps: Steps, first: int, last: int) -> None:
    """Rows first to last - 1, in order. The actor has seen the row before them, if there is one."""
    for row in range(first, last):
        before = row - 1
        left_open = row > 0 and not (steps.terminated[before] or steps.truncated[before])
        if left_open and steps.parent[row] != before:
            actor.cut(steps.next_observation[before], steps.next_mask[before])
        actor.act(steps.observation[row], steps.mask[row])
        actor.observe(
            Step(
                steps.action[row],
                steps.reward[row],
                steps.next_observation[row],
                steps.next_mask[row],
                steps.terminated[row],
                steps.truncated[row],
            )
        )
