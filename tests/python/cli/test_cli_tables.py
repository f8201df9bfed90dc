"""CSV files, through `axil run`."""

import json

import numpy as np
import pytest
from onnx.helper import make_node

from support import identity, make_model, value

FEATURES = identity(value("x", ["N", 3]))
ROWS = np.float32([[1.5, -2, 1234.25], [0, 1e-3, 7]])
PLAIN = "1.5,-2,1234.25\n0,1e-3,7\n"
BY_NAME = identity(
    value("sepal_length", ["N", 1]), value("Age", ["N"], "int64"), value("city", ["N", 1], object)
)


def feed(cli, model, content, *arguments):
    content = content.encode() if isinstance(content, str) else content
    return cli.outputs(model, "-i", cli.write("rows", content), *arguments)


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.strip().replace("\n", "\r"),
        "\ufeffa,b,c\r\n1.5, -2, +1234.25\r\n\r\n0,1E-03,7\r\n,,\r\n",
        "Länge, cm;b;c\n1,5;−2;1.234,25\n0;0,001;7\n".encode(),
        "Länge;b;c\n1,5;-2;1 234,25\n0;0,001;7\n".encode("cp1252"),
        "1,5;-2;1234,25\n0;0,001;7\n",
        "sep=;\n1.5;-2;1234.25\n0;0.001;7\n",
        "a\tb\tc\r\n1,5\t-2\t1234,25\r\nFALSE\t0,001\t7\r\n".encode("utf-16"),
        '"a","b\nb","c"\n"1.5","-2","1,234.25"\n"0","0.001","7"\n',
        "Measurements,,\n,,\na,b,c\n" + PLAIN,
        "a,b,c,\n" + PLAIN.replace("\n", ",\n"),
        ",a,b,c\n0,1.5,-2,1234.25\n1,0,0.001,7\n",
        ",0,1,2\n0,1.5,-2,1234.25\n1,0,0.001,7\n",
        "1.5,-2,1234.25,setosa\n0,1e-3,7,virginica\n",
        "1.5  -2 1234.25\n0 1e-3 7\n",
    ],
    ids=ascii,
)
def test_rows_as_spreadsheets_save_them(cli, content):
    np.testing.assert_array_equal(feed(cli, FEATURES, content)["x_out"], ROWS, strict=True)


def test_missing_values_are_nan(cli):
    got = feed(cli, FEATURES, "1,,\n,NA,3\n")["x_out"]
    np.testing.assert_array_equal(got, [[1, np.nan, np.nan], [np.nan, np.nan, 3]])


@pytest.mark.parametrize(
    "content",
    [
        f'id,city,AGE,Sepal length\n7,"Köln, ""Alt""",{2**60 + 1},1.5\n8,007,-3.0,2\n',
        f'1,5;{2**60 + 1};"Köln, ""Alt"""\n2;-3;007\n',
    ],
)
def test_one_input_for_each_column(cli, content):
    assert {name: array.tolist() for name, array in feed(cli, BY_NAME, content).items()} == {
        "sepal_length_out": [[1.5], [2]],
        "Age_out": [2**60 + 1, -3],
        "city_out": [['Köln, "Alt"'], ["007"]],
    }


@pytest.mark.parametrize(
    ("declared", "content", "want"),
    [
        (
            value("text", ["N"], object),
            "text\nGood, I think\nnot so good\n",
            ["Good, I think", "not so good"],
        ),
        (value("text", ["N"], object), "very good\nvery bad\n", ["very good", "very bad"]),
        (value("x", ["N", 1]), "height\n1,5\n2,25\n", [[1.5], [2.25]]),
        (value("x", [1, 1, 2, 2]), "1,2,3,4\n5,6,7,8\n", [[[[1, 2], [3, 4]]], [[[5, 6], [7, 8]]]]),
        (value("x", ["N", "T"], "uint8"), "1,2,255\n", [[1, 2, 255]]),
        (value("x", [2, 2]), "1,2\n3,4\n", [[1, 2], [3, 4]]),
        (value("x", [2]), "1,2\n3,4\n", [[1, 2], [3, 4]]),
    ],
)
def test_a_row_fills_one_sample(cli, declared, content, want):
    assert feed(cli, identity(declared), content)[f"{declared.name}_out"].tolist() == want


def test_rows_do_not_mix(cli):
    model = make_model([make_node("Softmax", ["x"], ["y"], axis=0)], [value("x", ["N", 3])], ["y"])
    assert feed(cli, model, PLAIN)["y"].tolist() == [[1, 1, 1]] * 2


def test_tables_among_many_files_and_for_other_commands(cli):
    (cli.folder / "in").mkdir()
    cli.write("in/a.CSV", PLAIN.encode())
    cli.write("in/README.txt", b"1,2,3")
    done = cli("run", cli.write("m.onnx", FEATURES), "in")
    np.testing.assert_array_equal(np.float32(json.loads(done.stdout)["outputs"]["x_out"]), ROWS)
    assert "rows 1 to 2" in cli("verify", "m.onnx", "-i", "in/a.CSV").stderr


@pytest.mark.parametrize(
    ("model", "content", "cause"),
    [
        (FEATURES, "1,2,3,4\n", "has 4 columns"),
        (FEATURES, "1,2,3\r\n\r\n4,5,6\r\n7,8\r\n", 'row 4 of "rows" has 2 cells'),
        (FEATURES, "1,2,oops\n4,5,6\n", '"oops" in row 1, column 3'),
        (FEATURES, "a,b,c\n", "no rows"),
        (FEATURES, '1,2,3\n4,5,"6\n', "never closed"),
        (FEATURES, "1.234;2;3\n", "decimals or thousands"),
        (FEATURES, '"1,234",2,3\n', "decimals or thousands"),
        (FEATURES, "1.5;2,5;3\n", "mixes decimal points and commas"),
        (FEATURES, "1,2,1e39\n", "cannot hold"),
        (identity(value("x", ["N", 2], "uint8")), "1,300\n", '"300" in row 1, column 2'),
        (identity(value("x", [3, 2])), "1,2\n", "has 1 rows"),
        (BY_NAME, "sepal_length,Age,city\n1,,Bonn\n", "cannot hold"),
        (BY_NAME, "sepal_length,Age,city\n1,2,Köln\n", "UTF-8"),
        (BY_NAME, "a,b,c\n1,2,Bonn\n", 'no column "sepal_length"'),
        (BY_NAME, "sepal_length,Age,town\n1,2,Bonn\n", 'missing input "city"'),
        (BY_NAME, "sepal_length,Age,Age,city\n1,2,3,Bonn\n", '2 columns for input "Age"'),
    ],
    ids=lambda item: item if isinstance(item, str) else "",
)
def test_refusals(cli, model, content, cause):
    assert cause in cli.error(
        "run", cli.write("m.onnx", model), "-i", cli.write("rows", content.encode("cp1252"))
    )
