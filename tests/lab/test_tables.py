import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from armwise_lab.errors import LabError
from armwise_lab.tables.csv_file import read_csv


@pytest.fixture
def table(tmp_path):
    def read(text, expected=("arm", "views")):
        path = tmp_path / "table.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_csv(path, expected)

    return read


@pytest.mark.parametrize(
    "text",
    [
        'arm,views,rate\n007,1200,0.5\n"b, c",30,0.25\n',
        '\ufeffArm ,VIEWS,Rate\r\n007,1200,0.5\r\n"b, c",30,0.25',
        'arm,views,rate\r007,1200,0.5\r"b, c",30,0.25\r',
        "sep=;\narm;views;rate\n007;1.200;0,5\nb, c;30;0,25\n;;\n",
        "arm\tviews\trate\n007\t1\u00a0200\t50%\n \nb, c\t30.0\t2.5e-1\n",
        'Tests, 2024\n\narm,views,rate,\n007,"1,200",0.5,\n,,,\n"b, c",30,0.25,\nTotal,1230,,\n',
        'arm, views, rate\n 007 , 1200, 0.5\n"b, c", "30", 0.25\n',
        'arm,views,rate,"wrapped\r\ntitle"\r\n007,1200,0.5,x\r\n"b, c",30,0.25,y\r\n',
        ',arm,views,rate\n0,007,1200,0.5\n1,"b, c",30,0.25\n',
    ],
)
@pytest.mark.parametrize("expected", [(), ("arm", "views")])
def test_a_file_reads_the_same_however_it_was_saved(table, text, expected):
    read = table(text, expected)
    assert read.text("arm").to_list() == ["007", "b, c"]
    assert read.numbers("views", whole=True).tolist() == [1200, 30]
    assert read.numbers("rate").tolist() == [0.5, 0.25]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('Title\narm,views\n"a\nb",1\n\nc,many\n', "line 6, column 'views': 'many' is not a number"),
        ("arm,views\na,\n", "line 2, column 'views': an empty cell"),
        ("arm,views\na,NaN\n", "'NaN' is not a number"),
        ("arm,views\na,-1\n", "'-1' is not a number from 0"),
        ("arm;views\na;1.234\n", "'1.234' can be read in two ways"),
        ("arm;views;browser\na;1.250;17.4\n", "'1.250' can be read in two ways"),
        ("arm,views\na,$1\nb,2 €\n", "is not a number"),
        ("arm,views\na,1,5\n", "line 2: there are more cells"),
        ("arm,clicks\na,1\n", "no column 'views'. Its columns are: arm, clicks"),
        ("arm,views,arm\na,1,b\n", "two columns are called 'arm'"),
        ('arm,views\n"a,1\nb,2\n', "quote"),
        ("arm,views\n", "no rows"),
        ("", "no rows"),
        ("arm,views\ncafé,1\n".encode("cp1252"), "CSV UTF-8"),
        ("arm,views\na,1\n".encode("utf-16"), "CSV UTF-8"),
        (("arm,views\n" + "a,1\n" * 9_999 + "café,1\n").encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_an_error_names_the_place_and_the_cause(table, text, message):
    with pytest.raises(LabError, match=message):
        table(text).numbers("views", low=0)


@pytest.mark.parametrize(
    "time",
    [
        "2001-09-19T01:46:00Z",
        "2001-09-19 03:46:00.000+02:00",
        "2001-09-19 01:46:00 UTC",
        "19/09/2001 01:46",
        "9/19/2001 1:46 AM",
        "19.09.2001 01:46:00",
        "19 Sep 2001 01:46",
        "9/19/01 1:46",
        "19-Sep-01 01:46",
        "19-09-2001 01:46",
        '"19.09.2001, 01:46:00"',
        '"2001-09-19 01:46:00,000"',
        "20010919014600",
        "1000863960",
        "1000863960000",
        "37153.07361111111",
    ],
)
def test_times_are_read_in_common_spellings(table, time):
    assert table(f"arm,time\na,{time}\n").times("time").tolist() == [
        pytest.approx(1e9 + 10 * 86_400 - 40, abs=1e-3)
    ]


def test_one_column_may_spell_its_hours_in_several_ways(table):
    hours = ["T00:01", " 02:00:00+02:00", "", "T00:00:02.5Z", " 12:03 AM"]
    times = table("arm,time\n" + "".join(f"a,1970-01-01{each}\n" for each in hours)).times("time")
    assert times.tolist() == [60, 0, 0, 2.5, 180]


def test_dates_that_may_be_day_or_month_first_are_refused_only_if_that_changes_the_gaps(table):
    first, second = table("arm,time\na,01/02/2024 8:00\na,01/02/2024 9:00\n").times("time")
    assert second - first == 3600
    with pytest.raises(LabError, match=r"line 3.*two ways"):
        table("arm,time\na,01/02/2024\na,02/02/2024\n").times("time")


def test_digits_are_dates_only_if_all_of_them_are(table):
    assert table("arm,time\na,20240229\na,20240301\n").times("time").tolist() == [1709164800, 1709251200]
    assert table("arm,time\na,20240131\na,20240132\n").times("time").tolist() == [20240131, 20240132]


@pytest.mark.parametrize("cells", [("t", "f"), ("WAHR", "FALSCH"), ("1,00 €", "0,00 €"), ("$1", "-$0")])
def test_truth_and_money_are_numbers(table, cells):
    assert table("arm;views\na;{}\nb;{}\n".format(*cells)).numbers("views").tolist() == [1, 0]


def test_an_amount_that_can_be_read_in_two_ways_is_refused_as_a_feature_too(table):
    with pytest.raises(LabError, match=r"line 3.*two ways"):
        table("arm;income\na;795\nb;1.183\n").features(["income"])


def test_a_word_that_often_stands_in_for_an_amount_is_missing(table):
    ages = table("arm,age\n" + "".join(f"a,{age}\na,unknown\n" for age in range(30))).features(["age"])
    assert ages["age"].to_list()[:4] == [0, None, 1, None]


def test_a_stray_cell_among_amounts_is_missing(table):
    ages = table("arm,age\na,#DIV/0!\n" + "a,31\n" * 30).features(["age"]).to_dicts()
    assert ages == [{"age": None}] + [{"age": 31.0}] * 30


def test_features_are_amounts_only_where_a_column_is_numbers(table):
    assert table("arm,age,size\na,31,1\nb,n/a,XL\n").features(["age", "size"]).to_dicts() == [
        {"age": 31.0, "size": "1"},
        {"age": None, "size": "XL"},
    ]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.text('ab,;"\n é', min_size=1).map("x{}x".format), min_size=1), st.sampled_from(",;\t"))
def test_any_text_survives_a_csv_writer(tmp_path_factory, arms, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("arm", "views"), *((arm, 1) for arm in arms)])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode())
    assert read_csv(path, ["arm"]).text("arm").to_list() == arms
