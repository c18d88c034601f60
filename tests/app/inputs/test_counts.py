"""Counts of people by group, in wide and in long form, beside the results."""

import json
from contextlib import closing

import pytest
import sqlalchemy as sa

from meanmap.app.store import chunks
from meanmap.app.store.database import Database
from meanmap.app.store.tables import Chunk
from meanmap.core.data import cells
from tests.support.api import MODEL, assert_problem, ok
from tests.support.files import lines, noted, parquet, said, workbook

ONE = "precinct,white,black,yes,no / P1,1520,80,900,300 / P2,300,700,200,600 / P3,450,0,90,360"
GROUPS = "precinct,white,black / P1,1520,80 / P2,300,700 / P3,450,0"
LONG = (
    "precinct,group,count / P1,white,1520 / P1,black,80 / P2,white,300 / P2,black,700 / "
    "P3,white,450 / P3,black,0"
)
VOTES = "precinct,yes,no / P1,900,300 / P2,200,600 / P3,90,360"
FIELDS = {"bag_column": "precinct", "labels": "yes,no", "rest": "absent"}
WIDE = {"group_columns": ["white", "black"]}
COUNTS = {
    "P1": {"yes": 900, "no": 300, "absent": 400},
    "P2": {"yes": 200, "no": 600, "absent": 200},
    "P3": {"yes": 90, "no": 360, "absent": 0},
}
ROWS = {"group": ["white", "black"] * 3, "count": [1520, 80, 300, 700, 450, 0]}


def widened(table, header, *cells):
    return " / ".join(map(",".join, zip(table.split(" / "), (header, *cells), strict=True)))


@pytest.fixture
def send(shared_api):
    def send(rows=ONE, results=None, fresh=True, **fields):
        if fresh:
            shared_api.http.delete(MODEL)
        files = {
            name: ("a.csv", lines(file)) if isinstance(file, str) else file
            for name, file in {"rows": rows, "proportions": results}.items()
            if file
        }
        return shared_api.http.post(f"{MODEL}/bags", files=files, data=FIELDS | fields)

    return send


@pytest.fixture
def stored_rows(shared_url):
    def stored_rows():
        with closing(Database(shared_url)) as database, database.reading() as session:
            table = chunks.unpack(session.scalars(sa.select(Chunk.data)).one())
        return {
            name: list(cells.as_list(of) if name == "group" else cells.numbers(of))
            for name, of in table.columns.items()
        }

    return stored_rows


def counts(reply):
    return {bag["name"]: bag.get("counts") for bag in ok(reply)["items"]}


def typed(table):
    header, *rows = (line.split(",") for line in table.split(" / "))
    return [dict(zip(header, [row[0], *map(int, row[1:])], strict=True)) for row in rows]


IN_LONG_FORM = (
    "precinct,white,black,choice,n / P1,1520,80,yes,900 / P1,1520,80,no,300 / P2,300,700,yes,200 "
    "/ P2,300,700,no,600 / P3,450,0,yes,90 / P3,450,0,no,360 / All,2270,780,yes,1190 / "
    "All,2270,780,no,1260"
)
SAME = {
    "one table": (ONE, None, WIDE),
    "names with commas": (ONE, None, {"group_columns": "white, black"}),
    "one file twice": (widened(ONE, "third", "1", "2", "3"),) * 2 + (WIDE,),
    "two tables": (GROUPS, VOTES, WIDE),
    "results in both": (ONE, VOTES, WIDE),
    "a point": (ONE.replace("1520", "1.520"), None, WIDE),
    "a point, apart": (GROUPS.replace("1520", "1.520"), VOTES, WIDE),
    "a comma": (ONE.replace(",", ";").replace("1520", "1,520"), None, WIDE),
    "a space": (ONE.replace("1520", "1 520"), None, WIDE),
    "a line of totals": (ONE + " / Insgesamt,2270,780,1190,1260", None, WIDE),
    "totals, apart": (GROUPS + " / Total,2270,780", VOTES + " / Total,1190,1260", WIDE),
    "a column of totals": (widened(GROUPS, "count", "1600", "1000", "450"), VOTES, WIDE),
    "totals with points": (widened(GROUPS, "total", "1.600", "1.000", "450"), VOTES, WIDE),
    "names": (widened(GROUPS, "place", "Ames", "Boone", "Colo"), VOTES, WIDE),
    "another candidate": (widened(ONE, "maybe", "5", "9", "0"), None, WIDE),
    "nobody": (ONE + " / P4,0,0,0,0 / P5,,,, / Source: the clerk,,,,", None, WIDE),
    "withheld": (ONE + " / P4,*,7,3,4", None, WIDE | {"unmatched": "skip"}),
    "a key named group": (ONE.replace("precinct", "group"), None, WIDE | {"bag_column": "group"}),
    "results in long form": (
        IN_LONG_FORM,
        None,
        WIDE | {"labels": "", "label_column": "choice", "value_column": "n"},
    ),
    "where": (
        widened(ONE + " / P1,5,5,1,1", "year", "2020", "2020", "2020", "2016"),
        None,
        WIDE | {"where": "year:2020"},
    ),
    "parquet": (("a.parquet", parquet(typed(ONE))), None, WIDE),
    "json": (("a.json", json.dumps({"rows": typed(GROUPS)})), VOTES, WIDE),
    "xlsx": (("a.xlsx", workbook(a=[row.split(",") for row in ONE.split(" / ")])), None, WIDE),
    "long": (LONG, VOTES, {"count_column": "count"}),
    "long, by its name": (LONG.replace("1520", "1.520"), VOTES, {"unit": "count"}),
    "long, with nobody": (LONG + " / P4,white,0", VOTES + " / P4,0,0", {"count_column": "count"}),
    "long, with totals apart": (
        LONG + " / P1,Total,1600 / P2,Total,1000 / P3,Total,450",
        VOTES,
        {"count_column": "count"},
    ),
    "long, where": (
        widened(LONG + " / P1,white,9", "county", *"AAAAAAB"),
        widened(VOTES + " / P1,4,5", "county", *"AAAB"),
        {"count_column": "count", "where": "county:A"},
    ),
}


@pytest.mark.parametrize("case", SAME)
def test_each_layout_gives_the_same_rows_and_results(shared_api, send, stored_rows, case):
    rows, results, fields = SAME[case]
    assert counts(send(rows, results, **fields)) == COUNTS
    assert stored_rows() == ROWS
    assert shared_api.model()["declared_kinds"] == {"count": "count"}


SHARES = "precinct,white,black / P1,95.1,4.9 / P2,30,70 / P3,100,0"
REFUSED = {
    "blank": (ONE.replace(",80,", ",,"), None, {}, "invalid_weight", "'black' is blank on line 2"),
    "withheld": (ONE.replace(",80,", ",<5,"), None, {}, "invalid_weight", "'<5' on line 2"),
    "negative": (ONE.replace(",700,", ",-7,"), None, {}, "invalid_weight", "'-7' on line 3"),
    "a percentage": (GROUPS.replace("80", "5%"), VOTES, {}, "invalid_weight", "percentage"),
    "shares": (SHARES, VOTES, {}, "invalid_table", "shares of each bag"),
    "a total": (
        widened(ONE, "all", "1600", "1000", "450"),
        None,
        {"group_columns": "white,black,all"},
        "invalid_table",
        "'all' is the total",
    ),
    "a line twice": (GROUPS + " / P2,300,700", VOTES, {}, "duplicate_bag", "Lines 3 and 5"),
    "a name in use": (widened(GROUPS, "Group", *"aab"), VOTES, {}, "duplicate_column", "'Group'"),
    "no such group": (ONE, None, {"group_columns": "white,blak"}, "missing_column", "'blak'"),
    "a label as a group": (ONE, None, {"group_columns": "white,yes"}, "invalid_request", "'yes'"),
    "a label to learn from": (ONE, None, {"covariate_columns": "no"}, "invalid_request", "'no'"),
    "no labels": (ONE, None, {"labels": ""}, "invalid_request", "`labels`"),
    "votes of nobody": (ONE + " / P4,0,0,3,1", None, {}, "unmatched_bags", "counts are all 0"),
    "groups that differ": (
        IN_LONG_FORM.replace("80,no", "81,no"),
        None,
        {"labels": "", "label_column": "choice", "value_column": "n"},
        "invalid_table",
        "'P1' differ in 'black'",
    ),
    "counts or percentages": (
        GROUPS,
        "precinct,yes / P1,56.25 / P2,20 / P3,20",
        {"labels": "yes"},
        "ambiguous_value",
        "`unit`",
    ),
    "counts that are not declared": (
        LONG.replace("count", "n"),
        VOTES,
        {"group_columns": "", "unit": "count"},
        "invalid_proportions",
        "`count_column`",
    ),
    "a blank weight": (
        "precinct,sex,w / P1,f,1.5 / P2,m, / P3,f,1",
        VOTES,
        {"group_columns": "", "weight_column": "w", "rest": ""},
        "invalid_weight",
        "'w' is blank on line 3",
    ),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_fault_is_named_and_nothing_is_stored(shared_api, send, case):
    rows, results, fields, code, mention = REFUSED[case]
    assert_problem(send(rows, results, **WIDE | fields), 422, code, mention)
    assert shared_api.http.get(MODEL).status_code == 404


def test_covariates_stay_unless_they_stand_beside_the_results(send, stored_rows):
    one = widened(ONE, "income", "1.250", "2.500", "3.125")
    income = {"income": [1.25, 1.25, 2.5, 2.5, 3.125, 3.125]}
    assert "Left out column 'income'" in said(ok(send(one, **WIDE)))
    ok(send(one, covariate_columns="income", **WIDE))
    assert stored_rows() == ROWS | income
    assert "Kept column 'income'" in said(ok(send(one, VOTES, **WIDE)))
    assert stored_rows() == ROWS | income


def test_counts_may_be_fractional_and_a_bag_may_have_several_lines(send):
    reply = send(GROUPS + " / P2,10.25,0.5", VOTES, **WIDE)
    assert counts(reply)["P2"]["absent"] == 210.75
    assert noted(ok(reply), "added_lines") == [3, 5]


@pytest.mark.parametrize(
    "results",
    [
        "P1,0.75,0.25 / P2,0.25,0.75 / P3,0.2,0.8",
        "P1,75%,25% / P2,25%,75% / P3,20%,80%",
        "P1,75,25 / P2,24.9,75.1 / P3,20,80",
    ],
)
def test_results_that_are_evidently_shares_are_no_counts(send, results):
    first = ok(send(GROUPS, f"precinct,yes,no / {results}", rest="", **WIDE))["items"][0]
    assert (first["proportions"], first.get("counts")) == ({"yes": 0.75, "no": 0.25}, None)


def test_rest_takes_the_rows_that_the_counts_leave(send):
    rows = "precinct,age / P1,1 / P1,2 / P1,3 / P1,4 / P2,5 / P2,6 / P3,7"
    reply = send(rows, "precinct,yes / P1,1 / P2,0 / P3,2", labels="yes", unit="count")
    assert [bag["proportions"]["absent"] for bag in ok(reply)["items"]] == [0.75, 1, 0]
    assert "Bag 'P3' has more votes than people" in said(ok(reply))


def test_a_group_that_would_lose_its_name_is_noted(send):
    reply = ok(send(ONE.replace("black", "None"), group_columns="white,None"))
    assert "'None' marks a missing value" in said(reply)


def test_where_says_when_it_leaves_the_rows_alone(send):
    rows, results = "precinct,year / P1,1 / P1,2", "precinct,year,yes,no / P1,1,1,1 / P1,2,2,0"
    reply = ok(send(rows, results, where="year:1", unit="count", rest=""))
    assert (reply["items"][0]["row_count"], "filters only the results" in said(reply)) == (2, True)


def test_without_rest_the_difference_is_noted(send):
    message = said(ok(send(rest="", **WIDE)))
    assert "3,050 people and the results 2,450 votes, and they differ in 2 of 3 bags" in message
    assert "`rest`" in message
    assert not ok(send("precinct,white,black,yes,no / P1,3,4,5,2", rest="", **WIDE))["notes"]


def test_declared_kinds_reach_the_fit_and_go_with_the_columns(shared_api, send):
    rows = widened(LONG.replace("count", "N"), "w", *"123456")
    ok(send(rows, VOTES, count_column="n", weight_column="w"))

    def kinds(**options):
        return shared_api.version(shared_api.request_fit(**options))["options"]["columns"]

    assert kinds() == {"n": "count", "w": "weight"}
    assert kinds(columns={"W": "ignore"}) == {"n": "count", "W": "ignore"}
    ok(send(rows, VOTES, fresh=False, unit="count", rest=""))
    assert kinds() == {"N": "count", "w": "weight"}
    ok(send(widened(rows, "age", *"123456"), VOTES, fresh=False, unit="count", rest=""))
    assert kinds() == {}


def test_bags_of_an_earlier_file_are_kept_refused_or_deleted(shared_api, send):
    ok(send(**WIDE))
    later = ONE.replace("P3", "P9").replace("900", "901")
    assert_problem(send(later, fresh=False, other_bags="error", **WIDE), 409, "other_bags", "'P3'")
    assert {bag["name"]: bag["counts"] for bag in shared_api.bags()} == COUNTS
    assert "Deleted bag 'P3'" in said(ok(send(later, fresh=False, other_bags="delete", **WIDE)))
    assert [bag["name"] for bag in shared_api.bags()] == ["P1", "P2", "P9"]


def test_a_preview_reads_counts_as_an_upload_does(preview):
    shown = preview(lines(LONG.replace("1520", "1.520")), count_column="count")
    assert (shown["columns"]["count"], shown["rows"][0][2]) == ("count", "1520")
    [problem] = preview(lines(LONG.replace("80", "-8")), count_column="count")["problems"]
    assert "'-8' on line 3" in problem["detail"]
