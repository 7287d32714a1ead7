"""Reads the tables that commands print."""
import re


def table_in(text, first_heading):
    """Its rows, each by heading, with whole numbers as numbers."""
    [table] = [part for part in text.split("\n\n") if part.startswith(first_heading)]
    headings, *rows = (re.split(r"  +", line) for line in table.splitlines())
    assert all(len(row) == len(headings) for row in rows), table
    return [{heading: int(cell) if cell.isdigit() else cell for heading, cell in zip(headings, row)}
            for row in rows]
