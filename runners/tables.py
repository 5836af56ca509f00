"""Reads a CSV file of scores, as Rallypoint wrote it or as a spreadsheet saved it again."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from envs.errors import UserError

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 20  # lines, below any title


def read_rows(path: Path, numbers: Sequence[str], texts: Sequence[str]) -> Iterator[tuple]:
    """Yields each row's `numbers`, which must be columns, and then its `texts`, which are "" if they are not."""
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            for skipped, line in zip(range(1, _HEADER_WITHIN + 1), file, strict=False):
                for delimiter in _DELIMITERS:
                    header = [
                        _name(cell) for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                    ]
                    if set(numbers) <= set(header):
                        reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
                        lines = ((skipped + reader.line_num, row) for row in reader)
                        yield from _values(path, lines, header, numbers, texts, delimiter)
                        return
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it again as CSV UTF-8.") from None
    except csv.Error as error:
        raise UserError(f"{path} is not a CSV file: {error}.") from None
    raise UserError(f"{path} has no header row with the columns {' and '.join(numbers)}.")


def _values(
    path: Path,
    lines: Iterator[tuple[int, list[str]]],
    header: list[str],
    numbers: Sequence[str],
    texts: Sequence[str],
    delimiter: str,
) -> Iterator[tuple]:
    for name in numbers:
        if header.count(name) > 1:
            raise UserError(f"{path} has two columns named {name}.")
    width = max(index for index, name in enumerate(header) if name) + 1
    places = [header.index(name) for name in numbers]
    for line, row in lines:
        row = [cell.strip() for cell in row] + [""] * (width - len(row))
        if any(row[len(header) :]):
            raise UserError(f"{path}, line {line}: more cells than the header has. Is a decimal comma unquoted?")
        # Empty rows, comments, a repeated header and a row with no score yet hold no point.
        if not all(row[place] for place in places) or row[0].startswith("#") or _name(row[places[0]]) == numbers[0]:
            continue
        if _name(row[0]) in ("total", "sum", "average", "mean"):
            continue
        values = [
            _number(row[place], name, delimiter, f"{path}, line {line}")
            for name, place in zip(numbers, places, strict=True)
        ]
        yield (*values, *(row[header.index(name)].removeprefix("'") if name in header else "" for name in texts))


def _name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().lower())


def _number(cell: str, column: str, delimiter: str, where: str) -> float:
    text = re.sub(r"(?<=\d)[\s'](?=\d{3})", "", cell.removeprefix("'")).replace("\N{MINUS SIGN}", "-")
    thousands = "." if delimiter == ";" else ","  # as is usual where that delimiter is
    if column == "env_steps" and re.fullmatch(r"\d{1,3}([.,]\d{3})+", text):
        if text.endswith("000") and text[-4] != thousands and len(text) <= 7:
            raise UserError(f"{where}: {column} {cell!r} could mean thousands or not. Write it with digits alone.")
        text = re.sub("[.,]", "", text)  # steps are whole, so these can only be thousands
    elif re.fullmatch(r"-?\d{1,3}(,\d{3})+\.\d+", text):
        text = text.replace(",", "")
    elif re.fullmatch(r"-?\d{1,3}(\.\d{3})+,\d+", text):
        text = text.replace(".", "").replace(",", ".")
    elif re.fullmatch(rf"-?[1-9]\d{{0,2}}[{thousands}]\d{{3}}", text):
        raise UserError(
            f"{where}: {column} {cell!r} could hold decimals or thousands. Save the file without separators."
        )
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise UserError(f"{where}: {column} {cell!r} is not a number.")
    return value
