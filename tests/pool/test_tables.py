import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from physbo_mpi.pool.cells import find_column, numbers
from physbo_mpi.pool.tables import read_table

CLEAN = "id,solvent,heat,dose\n007,THF,20,0.5\n008,NA,-40,1.125\n009,THF,60,\n"
EXPECTED = {"id": ["007", "008", "009"], "solvent": ["THF", "NA", "THF"], "heat": [20, -40, 60]}
SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("0.5", '"0,5"').replace("1.125", '"1,125"'),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "titles": "Screen 4, plate 2\nDate:,today,,\n\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "spaces": CLEAN.replace(",", " , ").replace("THF", '"THF"'),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "short row": CLEAN.replace("60,", "60"),
    "typeset minus": CLEAN.replace("-", "−"),
}


def table(folder, content, name="table.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(folder / name)


def check(frame):
    assert frame.drop(columns="dose").to_dict("list") == EXPECTED
    assert_array_equal(frame["dose"], [0.5, 1.125, np.nan])


@pytest.mark.parametrize("form", SAVED)
def test_tables_as_people_save_them_read_as_clean_ones(tmp_path, form):
    check(table(tmp_path, SAVED[form]))


def test_compressed_files_workbooks_and_parquet(tmp_path):
    frame = table(tmp_path, gzip.compress(CLEAN.encode()), "TABLE.CSV.GZ")
    check(frame)
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"notes": ["by hand"]}).to_excel(book, sheet_name="about", index=False)
        frame.to_excel(book, sheet_name="plate", index=False, startrow=2, startcol=1)
    check(read_table(tmp_path / "book.xlsx"))
    assert list(read_table(tmp_path / "book.xlsx", "about")) == ["notes"]
    frame.set_index("id").to_parquet(tmp_path / "table.parquet")
    check(read_table(tmp_path / "table.parquet"))


def test_floats_come_back_exactly(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 3)) * [1e-12, 1, 1e22])
    assert_array_equal(table(tmp_path, frame.to_csv(index=False)), frame)


def test_mostly_unfilled_results_keep_their_header(tmp_path):
    frame = table(tmp_path, "id,yield,cost\n4,,\n5,1.5,2\n6,,\n7,,\n")
    assert list(frame) == ["id", "yield", "cost"]
    assert_array_equal(frame["yield"], [np.nan, 1.5, np.nan, np.nan])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("1.5,2\n3,4\n", "add a header line"),
        ("THF,2\nDMF,4\n", "add a header line"),
        ("a,b,a\n1,2,3\n", "2 columns 'a'"),
        ("a,b\n1,2\n3,4,5\n6,7\n8,9\n", "line 3 .* 3 cells under 2"),
        ("a;b\n0,5;1.000\n", r"row 0, column 'b'.*'1.000'.*decimal commas"),
        ("a,b\nµ,1\n".encode("latin-1"), "save it as UTF-8"),
    ],
)
def test_an_unclear_table_gets_a_message(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        table(tmp_path, content)


@pytest.mark.parametrize("cell", ["1.2.3", "4O", "12%", '"1,234"', "1_0"])
def test_a_bad_number_is_named_by_row_column_and_line(tmp_path, cell):
    frame = table(tmp_path, f"Title\nx,y\n1,0.5\n\n2,{cell}\n3,7\n")
    with pytest.raises(ValueError, match=r"row 1, column 'y' \(line 5 of table.csv\)"):
        numbers(frame["y"])


def test_words_for_missing_values(tmp_path):
    frame = table(tmp_path, "x;y\n1;PENDING\n2;0,5\n3;\n4;-inf\n5;NaN\n6;2\n7;pending\n8;failed\n")
    assert_array_equal(
        numbers(frame["y"], ["pending", "failed"]), [np.nan, 0.5, np.nan, -np.inf, np.nan, 2, np.nan, np.nan]
    )


def test_columns_are_found_apart_from_case():
    assert find_column(["Yield", "cost"], "yield") == "Yield"
    assert find_column(["T", "t"], "t") == "t"
    with pytest.raises(ValueError, match="no column 'ee'; the columns are 'Yield', 'cost'"):
        find_column(["Yield", "cost"], "ee")


def test_an_accent_is_the_same_however_it_is_composed(tmp_path):
    assert table(tmp_path, "base\nPy\u00e9\nPye\u0301\n")["base"].nunique() == 1
