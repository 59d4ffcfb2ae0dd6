"""The one reader of tables: CSV and its relatives, xlsx and Parquet, as people save them."""

import csv
import gzip
import io
import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from os import PathLike
from pathlib import Path
from statistics import median_low
from typing import IO, Any, NamedTuple
from unicodedata import normalize
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from physbo_mpi.pool.cells import NUMBER, mostly_numbers, refuse

HEAD_LINES = 200  # the separator and the header are found from this many lines
_SEPARATORS = "\t;|,"
_COMMA_NUMBER = r"^([-+]?\d*),(\d+([eE][-+]?\d+)?)$"
_CODE = r"^(0[\dxX]|-?\d{19,}$|[-+]?[nN][aA][nN])"
_THOUSANDS = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"


class Header(NamedTuple):
    """The column names of a table, and how many lines come before its first row."""

    names: list[str]
    lines: int


def file_format(path: str | PathLike[str]) -> str:
    """The file's suffix in lower case, without ".gz"."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def open_bytes(path: str | PathLike[str]) -> IO[bytes] | gzip.GzipFile:
    return gzip.open(path) if Path(path).suffix.lower() == ".gz" else open(path, "rb")


def decode(data: bytes, path: str | PathLike[str]) -> str:
    try:
        return normalize("NFC", data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text ({error.reason}); save it as UTF-8") from None


def read_text(path: str | PathLike[str]) -> str:
    with open_bytes(path) as file:
        return decode(file.read(), path)


def read_table(path: str | PathLike[str], sheet: str | None = None) -> pd.DataFrame:
    """The table in a CSV or TSV file (also as .gz), an xlsx sheet or a Parquet file.

    Title lines, empty rows and spaces around cells are dropped. A column of nothing but numbers and empty cells is
    numeric. Any other is text, with "" for an empty cell; `cells.numbers` reads it, or names the cell at fault.
    """
    suffix = file_format(path)
    if suffix in (".parquet", ".pq"):
        frame = pd.read_parquet(path)
        return frame.reset_index(drop=frame.index.names == [None])
    if suffix in (".xls", ".ods"):
        raise ValueError(f"{path}: {suffix} files cannot be read; save the sheet as .xlsx or .csv")
    if suffix in (".xlsx", ".xlsm"):
        content, separator = normalize("NFC", _read_sheet(path, sheet).to_csv(header=False, index=False)), ","
    else:
        content = read_text(path)
        separator = find_separator(content)
    header = find_header(content, separator, path)
    frame = typed(split_cells(content, separator, header, path))
    return frame.drop(columns=[name for name in frame if name.startswith("Unnamed: ") and frame[name].isna().all()])


def _read_sheet(path: str | PathLike[str], sheet: str | None) -> pd.DataFrame:
    """The named sheet, or else the first with several rows and columns, or else the longest."""
    try:
        sheets = pd.read_excel(path, None, header=None, dtype=str, na_filter=False, engine="openpyxl")
    except BadZipFile:
        raise ValueError(f"{path} is not an xlsx workbook; if it is text, name it .csv") from None
    if sheet is None:
        return next((cells for cells in sheets.values() if min(cells.shape) > 1), max(sheets.values(), key=len))
    if sheet not in sheets:
        raise ValueError(f"{path} has no sheet {sheet!r}; its sheets are {list(sheets)}")
    return sheets[sheet]


def _records(content: str, separator: str) -> Iterable[list[str]]:
    lines = (match[0] for match in re.finditer(r"[^\r\n]+(\r\n?|\n)?|\r\n?|\n", content))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def find_separator(content: str) -> str:
    """The separator that splits every line alike or, failing that, most lines or the last one."""
    widths = {
        separator: [len(row) for row in islice(_records(content, separator), HEAD_LINES) if "".join(row).strip()] or [0]
        for separator in _SEPARATORS
    }
    alike = [separator for separator, counts in widths.items() if min(counts) == max(counts) > 1]
    most = [separator for separator, counts in widths.items() if median_low(counts) > 1]
    last = [separator for separator, counts in widths.items() if counts[-1] > 1]
    return [*alike, *most, *last, ","][0]


def find_header(content: str, separator: str, path: str | PathLike[str]) -> Header:
    """The first line that is as full as the rows below it. One name may be missing, as over an index column."""
    rows = [[cell.strip() for cell in row] for row in islice(_records(content, separator), HEAD_LINES)]
    filled = [sum(map(bool, row)) for row in rows]
    if not any(filled):
        raise ValueError(f"{path} is empty")
    counts = [count for count in filled if count]
    usual = median_low(counts[len(counts) // 2 :])
    line = next(
        line for line, row in enumerate(rows) if filled[line] >= usual or (filled[line] == usual - 1 > 0 and not row[0])
    )
    names = [name or f"Unnamed: {place}" for place, name in enumerate(rows[line])]
    if _is_data(rows[line], rows[line + 1 :]):
        raise ValueError(f"line {line + 1} of {path} holds data, not column names; add a header line")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(f"line {line + 1} of {path} names {count} columns {name!r}; give each a name of its own")
    return Header(names, line + 1)


def _is_data(first: list[str], below: list[list[str]]) -> bool:
    """Whether `first` has numbers just where a row below has them. Columns called 0, 1, 2... are names."""

    def numeric(row: list[str]) -> list[bool]:
        return [bool(re.fullmatch(NUMBER, cell.replace(",", "."))) for cell in row]

    found = [cell for cell, is_number in zip(first, numeric(first), strict=True) if is_number]
    counted = found == [str(place) for place in range(len(found))]
    return not counted and numeric(first) in map(numeric, below[:10])


def split_cells(content: str, separator: str, header: Header, path: str | PathLike[str]) -> pd.DataFrame:
    """The filled rows under the header, as trimmed text."""
    names = header.names
    try:
        if f'{separator} "' in content:
            raise pa.ArrowInvalid
        columns = pyarrow.csv.read_csv(
            io.BytesIO(content.encode()),
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=header.lines, block_size=1 << 24),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ).columns
    except pa.ArrowInvalid:  # Arrow is fast, but takes neither ragged rows nor a space before a quote
        rows = list(_records(content, separator))[header.lines :]
        for line, row in enumerate(rows, header.lines + 1):
            if "".join(row[len(names) :]).strip():
                raise ValueError(
                    f"line {line} of {path} has {len(row)} cells under {len(names)} column names: {row[:20]}; "
                    f"put quotes around a cell that holds {separator!r}"
                ) from None
            row += [""] * (len(names) - len(row))
        columns = [pa.array([row[place] for row in rows], pa.string()) for place in range(len(names))]
    table = pa.table([pc.utf8_trim(column, " \t\r\n\xa0\u200b\u3000") for column in columns], names=names)
    filled = np.zeros(len(table), bool)
    for column in table.columns:
        filled |= np.asarray(pc.not_equal(column, ""))
    frame = table.filter(pa.array(filled)).to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow"))
    skipped = [*range(header.lines), *(np.flatnonzero(~filled) + header.lines).tolist()]
    frame.attrs = {"file": Path(path).name, "skipped": [line + 1 for line in skipped]}
    return frame


def typed(cells: pd.DataFrame) -> pd.DataFrame:
    """A table of text with its numeric columns as numbers, whether they have decimal points or decimal commas."""
    columns = {name: _as_numbers(cells[name]) for name in cells}
    ids = [name for name in cells if name.casefold() == "id"]  # 1.10 is not 1.1, and 2E3 is a well
    columns |= {name: cells[name] for name in ids if columns[name].dtype.kind == "f"}
    data = [name for name in cells if name not in ids]
    texts = {name: column for name, column in columns.items() if column.dtype.kind == "O" and name not in ids}
    unread = [name for name, column in texts.items() if mostly_numbers(column[column.str.contains(r"^\W*\d")])]
    commas = any(_marks_decimals(cells[name], _COMMA_NUMBER) for name in unread)
    only_commas = commas and not any(_marks_decimals(cells[name], r"[-+]?\d*\.\d+") for name in data)
    for name in data if only_commas else ():
        unclear = cells[name].str.fullmatch(_THOUSANDS) & cells[name].str.contains(".", regex=False)
        refuse(cells[name], unclear, "the table has decimal commas, so write it with a comma or with no point")
    for name in unread:
        column = cells[name].str.replace("−", "-")
        clear = only_commas | ~column.str.fullmatch(_THOUSANDS)
        columns[name] = _as_numbers(column.mask(clear, column.str.replace(_COMMA_NUMBER, r"\1.\2", regex=True)))
    frame = pd.DataFrame(columns, index=cells.index)
    frame.attrs = cells.attrs
    return frame


def _marks_decimals(column: pd.Series, pattern: str) -> bool:
    """Whether some cell matches `pattern`, and its mark cannot be a thousands separator."""
    return bool((column.str.fullmatch(pattern) & ~column.str.fullmatch(_THOUSANDS)).any())


def _as_numbers(column: pd.Series) -> pd.Series:
    """The column as numbers if that loses nothing. Codes such as 007, very long integers and "nan" stay text."""
    cells: Any = pa.array(column)
    cells = pc.if_else(pc.equal(cells, ""), None, cells)
    for dtype in (pa.int64(), pa.float64()):
        try:
            cells[:20].cast(dtype)  # a cast that fails is slow, so fail on a few cells
            values = np.asarray(cells.cast(dtype))
        except pa.ArrowInvalid:
            continue
        suspects = cells.filter(pa.array(np.isnan(values) | (values == np.trunc(values))))
        if not pc.any(pc.match_substring_regex(suspects, _CODE)).as_py():
            return pd.Series(values, column.index, name=column.name)
    return column
