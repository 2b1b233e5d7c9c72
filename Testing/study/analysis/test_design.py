import pytest

from ShapeCorrespondenceLib.errors import ShapeCorrespondenceError
from ShapeCorrespondenceLib.study.analysis.design.covariates import read_column
from ShapeCorrespondenceLib.study.analysis.design.formula import parse_formula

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
