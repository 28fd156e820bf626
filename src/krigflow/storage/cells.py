"""What a sheet's cells mean: numbers, choices, or nothing."""

import re
from functools import cached_property

import numpy as np

from krigflow.errors import KrigflowError, suggest
from krigflow.records import Array
from krigflow.storage.sheets import Sheet
from krigflow.study.space import Column

EMPTY = {"", "na", "n/a", "#n/a", "null", "none"}
GROUPED = re.compile(r"\s*[-+]?[1-9]\d{0,2},\d{3}\s*")
POINTED = re.compile(r"\s*[-+]?(\d{1,3}|[1-9]\d{0,2}\.\d{3})\s*")


def number(cell: str, decimal: str = ".") -> float:
    """NaN for an empty cell and infinity for "failed". Reads Fortran's 1.0D+03."""
    text = cell.strip().lower()
    if text in EMPTY or text == "failed":
        return np.inf if text == "failed" else np.nan
    return float(text.replace("\N{MINUS SIGN}", "-").replace("d", "e").replace(decimal, "."))


def is_number(cell: str) -> bool:
    try:
        number(cell, ",")
    except ValueError:
        return False
    return True


class Cells:
    """The columns of a sheet that hold numbers, and those that hold choices."""

    def __init__(self, sheet: Sheet, numeric: list[int]) -> None:
        self.sheet, self.numeric = sheet, numeric

    def numbers(self, position: int) -> Array:
        cells = self.sheet.columns[position]
        if self.sheet.delimiter in (";", "\t") and all(map(POINTED.fullmatch, cells)):
            # No program writes decimals as both 3 and 1.250, but a spreadsheet groups thousands so.
            padded = [index for index, cell in enumerate(cells) if "." in cell and cell.strip().endswith("0")]
            if padded and not all("." in cell for cell in cells):
                message = f'the point in "{cells[padded[0]]}" may mark decimals or thousands'
                raise self.error(padded[0], position, f"{message}. Write no separators of thousands or final zeros.")
        try:
            return np.array(cells, float)
        except ValueError:
            pass
        values, decimal = np.empty(len(cells)), self._decimal
        for index, cell in enumerate(cells):
            try:
                values[index] = number(cell, decimal)
            except ValueError:
                cause = "has a comma that may mark decimals or thousands" if "," in cell else "is not a number"
                mend = "Write it plainly, as 1234.5, or leave an output's cell empty to mark a failed run."
                raise self.error(index, position, f'"{cell:.40}" {cause}. {mend}') from None
        return values

    def choices(self, position: int, column: Column) -> Array:
        cells = self.sheet.columns[position]
        indices = [column.index(cell) for cell in cells]
        for row, (cell, index) in enumerate(zip(cells, indices, strict=True)):
            if index is None and str(cell).strip():
                mend = suggest(str(cell), map(str, column.choices))
                raise self.error(row, position, f'"{cell!s:.40}" is not one of the choices. {mend}')
        return np.array(indices, float)

    def error(self, index: int, position: int, message: str) -> KrigflowError:
        sheet = self.sheet
        column = f'"{sheet.headers[position].strip()}"' if sheet.headers else position + 1
        return KrigflowError(f"{sheet.path}, row {sheet.rows[index]}, column {column}: {message}")

    @cached_property
    def _decimal(self) -> str:
        """A comma, if the numbers have commas that cannot be taken for separators of thousands, and no points."""
        cells = [cell for position in self.numeric for cell in self.sheet.columns[position] if isinstance(cell, str)]
        commas = [cell for cell in cells if "," in cell]
        plain = (self.sheet.delimiter == ";" and len(self.sheet.columns) > 1) or not all(map(GROUPED.fullmatch, commas))
        return "," if commas and plain and not any("." in cell for cell in cells) else "."
