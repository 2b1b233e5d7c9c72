import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from ShapeCorrespondenceLib.errors import ShapeCorrespondenceError
from ShapeCorrespondenceLib.io.names import file_stem
from ShapeCorrespondenceLib.io.tables import read_cells, read_own_table, write_table

from .figures import save_text

CLEAN = "id,group,age\n007,a,1034.5\nCráneo,b c,\nNA,a,2\n"
ROWS = [["007", "a", "1034.5"], ["Cráneo", "b c", ""], ["NA", "a", "2"]]
SAVED = [
    (CLEAN.replace(",a,", ",a\0,", 1), "utf-8"),
    (CLEAN, "utf-8"),
    (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
    (CLEAN.replace("\n", "\r"), "cp1252"),
    (CLEAN.replace(",", "\t"), "utf-16"),
    (CLEAN.replace(",", " , "), "utf-8"),
    ("sep=;\n" + CLEAN.replace(",", ";").replace(".", ","), "cp1252"),
    (CLEAN.replace(",", ";").replace("1034.5", "1.034,5"), "utf-8"),
    (CLEAN.replace("1034.5", '"1,034.5"'), "utf-8"),
    (CLEAN.replace("1034.5", '"1034,5"'), "utf-8"),
    ("Cohort, as of May,\n\n" + CLEAN.replace("\n", ",\n,,,\n"), "utf-8"),
    (CLEAN.replace("á", "a\N{COMBINING ACUTE ACCENT}"), "utf-8"),
]


@pytest.mark.parametrize(("text", "encoding"), SAVED)
def test_a_table_as_people_save_it_equals_the_clean_one(tmp_path, text, encoding):
    table = read_cells(save_text(tmp_path / "a.csv", text, encoding))
    assert (table.header, list(table.rows.values())) == (["id", "group", "age"], ROWS)


def test_a_workbook_equals_the_clean_table(tmp_path):
    book = Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in (
        ["Cohort"],
        [],
        ["id", "group", "age"],
        ["007", "a", 1034.5],
        ROWS[1],
        ["NA", "a", 2],
    ):
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert list(read_cells(tmp_path / "a.xlsx").rows.values()) == ROWS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id\tweight\na\t1,234\n", "could mark decimals or thousands"),
        ("id,age\na,3\nb,4,5\nc,6\n", "Line 3 has more cells"),
        ("id,age,Age\na,1,2\n", "two columns are called 'age'"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(ShapeCorrespondenceError, match=cause):
        read_cells(save_text(tmp_path / "a.csv", text))


def test_our_tables_keep_text_as_text(tmp_path):
    ids = ["=1+1", "'=1+1", "@a", "-x", "007", "NA", "-3", "", 'a,"b"\nc', "標本", "'tis"]
    write_table(tmp_path / "a.csv", pd.DataFrame({"id": ids, "=x": -1.5}))
    back = read_own_table(tmp_path / "a.csv")
    assert (back["id"].tolist(), set(back["=x"])) == (ids, {"-1.5"})
    assert "\n'=1+1,-1.5\n" in (tmp_path / "a.csv").read_text("utf-8-sig")


@pytest.mark.parametrize("id", ["rat.1", "007", "=1+1", "標本", "A_J", "s 1"])
def test_a_safe_id_is_its_own_file_name(id):
    assert file_stem(id) == id


@given(st.sampled_from(["../x", "<b>", "a/b", "a\\b", "CON", "nul.1", "..", "a.", ""]) | st.text())
def test_any_id_gives_one_plain_file_name(id):
    stem = file_stem(id)
    assert stem and stem[0] != "." and stem[-1] not in ". " and stem.lower() != "con"
    assert not set(stem) & set('<>:"/\\|?*\0')
    assert file_stem(id + "/") != file_stem(id + "?")
