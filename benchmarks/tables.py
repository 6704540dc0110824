"""How the benchmarks print their figures."""

from rich.box import MARKDOWN
from rich.console import Console
from rich.table import Table


def show(title, header, rows):
    table = Table(*header, box=MARKDOWN)
    for row in rows:
        table.add_row(*(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row))
    Console(width=140, highlight=False).print(title, table)
