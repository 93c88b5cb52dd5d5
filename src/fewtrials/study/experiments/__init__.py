"""The papers' experiments. Each is imported when it is asked for.

A module here declares `SEEDS`, its usual number of them, `Settings`, its own options, and
`reproduce(runner, seeds, settings)`, which returns a `Report`.
"""

EXPERIMENTS = {
    "phasewise": "fewtrials.study.experiments.phasewise",
    "offline": "fewtrials.study.experiments.offline",
    "tamer-rl": "fewtrials.study.experiments.tamer_rl",
}
