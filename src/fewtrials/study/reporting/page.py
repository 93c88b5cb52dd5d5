"""A report as HTML that needs no other file. All text is escaped, and it runs no script."""

import base64
from collections.abc import Iterable
from html import escape
from typing import NamedTuple

from fewtrials.study.reporting.figures import Picture
from fewtrials.study.reporting.tables import Table

LONG_CELL = 60  # characters, beyond which a cell's lines may break
MEDIA = {"svg": "image/svg+xml", "png": "image/png", "gif": "image/gif"}
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff;
       max-width: 72rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
p { white-space: pre-line }
h1 { font-size: 1.6rem } h2 { font-size: 1.2rem; margin-top: 2.2rem }
figure { margin: 1.6rem 0; overflow-x: auto }
figcaption { color: #555; font-size: .9rem; margin: .4rem 0 }
img { max-width: 100% } img.svg { width: 52rem }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums;
        border-block: 2px solid #333 }
th, td { text-align: left; padding: .25rem .7rem; vertical-align: top }
td { white-space: nowrap } td.long { white-space: normal; min-width: 24rem }
th { border-bottom: 1px solid #333 } tbody tr:nth-child(even) { background: #f5f5f5 }
a { color: #0072b2 }
"""


class Heading(NamedTuple):
    text: str


Block = str | Heading | Table | Picture


def page(title: str, blocks: Iterable[Block]) -> str:
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title><style>{STYLE}</style></head>\n"
        f"<body><h1>{escape(title)}</h1>\n{fragment(blocks)}\n</body></html>\n"
    )


def fragment(blocks: Iterable[Block]) -> str:
    return "\n".join(map(_block, blocks))


def _block(block: Block) -> str:
    match block:
        case Heading():
            return f"<h2>{escape(block.text)}</h2>"
        case Table():
            return _table(block)
        case Picture():
            return _picture(block)
    return f"<p>{escape(block)}</p>"


def _table(table: Table) -> str:
    heading, *rows = table.cells()
    body = "\n".join(_row("td", row) for row in rows)
    return (
        f"<figure><figcaption>{escape(table.caption)} {table.remark()}</figcaption>\n"
        f"<table><thead>{_row('th', heading)}</thead><tbody>\n{body}</tbody></table></figure>"
    )


def _row(tag: str, cells: list[str]) -> str:
    starts = [f'{tag} class="long"' if len(cell) > LONG_CELL else tag for cell in cells]
    parts = [f"<{start}>{escape(cell)}</{tag}>" for start, cell in zip(starts, cells, strict=True)]
    return f"<tr>{''.join(parts)}</tr>"


def _picture(picture: Picture) -> str:
    format, content = next(iter(picture.files.items()))
    source, caption = base64.b64encode(content).decode(), escape(picture.caption)
    return (
        f'<figure><img class="{format}" alt="{caption}" src="data:{MEDIA[format]};base64,{source}">'
        f"<figcaption>{caption}</figcaption></figure>"
    )
