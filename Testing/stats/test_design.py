import pytest

from ShapeCorrespondenceLib.errors import ShapeCorrespondenceError
from ShapeCorrespondenceLib.stats.design.covariates import check_codes, read_column
from ShapeCorrespondenceLib.stats.design.formula import parse_formula

COLUMNS = ["group", "age", "age (years)", "sex", "Größe", "MMSE score", "T1:T2", "class"]


@pytest.mark.parametrize(
    ("formula", "terms"),
    [
        ("group + age", ["group", "age"]),
        ("shape ~ Group*AGE ", ["group", "age", "group:age"]),
        ("group:(sex+age)", ["group:sex", "group:age"]),
        ("age (years) + größe + MMSE  score", ["age (years)", "Größe", "MMSE score"]),
        ("`T1:T2` + class + `MMSE score`", ["T1:T2", "class", "MMSE score"]),
    ],
)
def test_formulas_are_read_as_people_type_them(formula, terms):
    assert [":".join(term) for term in parse_formula(formula, COLUMNS)] == terms


@pytest.mark.parametrize(
    "formula",
    ["", "group +", "(group", "group age", "group(age)", "age**2", "age^2", "age:age", "group - 1"],
)
def test_a_formula_that_is_not_understood_is_refused(formula):
    with pytest.raises(ShapeCorrespondenceError, match="Write column names"):
        parse_formula(formula, COLUMNS)


def test_neither_a_formula_nor_a_column_name_is_ever_run(tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    for formula in (code, f"group + {{{code}}}", f"I({code})"):
        with pytest.raises(ShapeCorrespondenceError):
            parse_formula(formula, COLUMNS)
    assert parse_formula(code, [code]) == [(code,)]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("cells", "categorical", "expected"),
    [
        (["45,5", " 0", "NA", "", "-"], False, [45.5, 0.0]),
        (["1", "2.0", "10"], True, ["1", "2", "10"]),
        (["drug ", "none", "n/a"], False, ["drug", "none"]),
        (["+", "-", ""], False, ["+", "-"]),
        (["AA", "Aa", "aa"], True, ["AA", "Aa", "aa"]),
    ],
)
def test_columns_are_typed_by_their_content(cells, categorical, expected):
    column = read_column("x", dict(zip("abcde", cells, strict=False)), categorical=categorical)
    assert (column.levels or list(column.values.values())) == expected


@pytest.mark.parametrize(
    ("cells", "cause"),
    [(["45", "61", ">89"], "c has '>89'"), (["Control", "control", "patient"], "Spell them alike")],
)
def test_a_column_that_could_be_misread_is_refused(cells, cause):
    with pytest.raises(ShapeCorrespondenceError, match=cause):
        read_column("x", dict(zip("abc", cells, strict=True)))


def column_of(name, cells):
    return read_column(name, {f"s{row}": cell for row, cell in enumerate(cells.split())})


@pytest.mark.parametrize(
    "cells",
    [
        "-999 45 61 80",
        "999.0 45 61",
        "-1 45 61 80",
        "-9 0 12 30",
        "9 0 1 1",
        "-99 -999 3 40",
        "-99 F M F",
    ],
)
def test_a_code_for_a_missing_value_is_refused(cells):
    with pytest.raises(ShapeCorrespondenceError, match=r"s0 has -?\d+ under 'x'"):
        check_codes(column_of("x", cells))


@pytest.mark.parametrize(
    "cells", ["99 60 75 90", "-1 0 1", "-9 -3 4 12", "999 400 1200", "9 1 3", "0 9"]
)
def test_a_true_value_that_looks_like_a_code_is_kept(cells):
    column = column_of("x", cells)
    check_codes(column)
    assert list(column.values.values()) == list(map(float, cells.split()))


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("site", "category"),
        ("Scanner ID", "category"),
        ("study_centre", "category"),
        ("parasite", "number"),
    ],
)
def test_site_numbers_are_no_slope(name, kind):
    assert column_of(name, "1 2 7 12").kind == kind


def test_dates_are_years():
    dates = column_of("date", "2020-03-01 2021-09-01").values
    assert dates["s1"] - dates["s0"] == pytest.approx(1.5, abs=0.01)
