"""The folder that holds a study's kept runs and its report."""

from pathlib import Path

from fewtrials.errors import FewtrialsError

RUNS, PAGE, FIGURES, TABLES = "runs.sqlite", "report.html", "figures", "tables"
MARK = ".fewtrials"  # says that what has the names above is ours to renew


def claim(folder: Path, overwrite: bool = False) -> Path:
    """Make the folder ours, unless that would put someone else's files at risk."""
    try:
        taken = [name for name in (RUNS, PAGE, FIGURES, TABLES) if (folder / name).exists()]
        if taken and not overwrite and not (folder / MARK).exists():
            raise FewtrialsError(
                f"{folder / taken[0]} exists and is not from fewtrials. Choose another folder."
            )
        folder.mkdir(parents=True, exist_ok=True)
        (folder / MARK).touch()
    except (OSError, ValueError) as error:
        raise FewtrialsError(f"Cannot write to the folder {folder}: {error}.") from error
    return folder
