"""Words, tables and figures in order, for the terminal, JSON, a notebook and a folder."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes

from fewtrials.errors import FewtrialsError, unknown
from fewtrials.study.folder import FIGURES, MARK, PAGE, TABLES, claim
from fewtrials.study.reporting.figures import Picture, drawing
from fewtrials.study.reporting.page import Block, Heading, fragment, page
from fewtrials.study.reporting.tables import Table, printable, wrapped


class Report:
    def __init__(self, title: str) -> None:
        self.title = title
        self.blocks: list[Block] = []
        self.tables: dict[str, Table] = {}  # with those that are only written to files
        self.facts: dict[str, Any] = {}  # what JSON holds beside the tables
        self.page: Path | None = None  # where it was last written

    def heading(self, text: str) -> None:
        self.blocks.append(Heading(text))

    def say(self, text: str) -> None:
        self.blocks.append(text)

    def table(
        self, name: str, caption: str, rows: Iterable[Mapping[str, Any]], *, shown: bool = True
    ) -> None:
        """`name` is its file's and its key in JSON. One that is not shown is only a file."""
        table = self.tables[name] = Table.of(name, caption, rows)
        if shown and table.height:
            self.blocks.append(table)

    def figure(
        self, name: str, caption: str, panels: int = 1, columns: int = 2, height: float = 2.6
    ) -> AbstractContextManager[list[Axes]]:
        """Gives panels, each that many inches high. Labelled lines get one legend below."""

        def keep(files: dict[str, bytes]) -> None:
            self.blocks.append(Picture(name, caption, files))

        return drawing(keep, panels, min(panels, columns), height)

    def __getitem__(self, name: str) -> list[dict[str, Any]]:
        """The rows of that table, as `pandas.DataFrame` takes them."""
        if name not in self.tables:
            raise unknown("table", name, self.tables)
        return self.tables[name].records()

    def data(self) -> dict[str, Any]:
        shown = [block for block in self.blocks if isinstance(block, Table)]
        return {"title": self.title} | self.facts | {table.name: table.records() for table in shown}

    def html(self) -> str:
        return page(self.title, self.blocks)

    def write(self, folder: Path, format: str = "csv", overwrite: bool = False) -> Path:
        """Write the page, the figures and the tables in place of our earlier ones."""
        claim(folder, overwrite)
        files = {
            folder / FIGURES / f"{picture.name}.{kind}": content
            for picture in self.blocks
            if isinstance(picture, Picture)
            for kind, content in picture.files.items()
        }
        tables = {
            folder / TABLES / f"{name}.{format}": table
            for name, table in self.tables.items()
            if table.height
        }
        with _writing(folder):
            _renew(folder, [*files, *tables])
            for file, content in files.items():
                file.write_bytes(content)
            for file, table in tables.items():
                table.write(file.parent, format)
        return self.write_page(folder / PAGE)

    def write_page(self, file: Path) -> Path:
        with _writing(file):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(self.html(), encoding="utf-8", errors="replace")
        self.page = file
        return file

    def __str__(self) -> str:
        parts = [printable(self.title)]
        for block in self.blocks:
            if isinstance(block, Table):
                parts.append(str(block))
            elif isinstance(block, str):
                parts.append(wrapped(block))
        return "\n\n".join(parts)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return fragment([Heading(self.title), *self.blocks])


@contextmanager
def _writing(place: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FewtrialsError(f"Cannot write the report to {place}: {error}.") from error


def _renew(folder: Path, files: list[Path]) -> None:
    """Remove what our last report wrote, which would pass for part of this one, and list these."""
    earlier = set((folder / MARK).read_text(encoding="utf-8").splitlines())
    for part in (FIGURES, TABLES):
        (folder / part).mkdir(exist_ok=True)
        for file in (folder / part).iterdir():
            if f"{part}/{file.name}" in earlier:
                file.unlink()
    names = [file.relative_to(folder).as_posix() for file in files]
    (folder / MARK).write_text("\n".join(names), encoding="utf-8")
