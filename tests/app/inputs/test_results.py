"""Tables of results as offices publish them, beside a table of rows."""

import json

import pytest

from tests.support.api import MODEL, assert_problem, ok
from tests.support.files import lines, noted, said, workbook

ROWS = "precinct,age / P1,30 / P2,40 / P3,55"
RESULTS = "precinct,yes,no / P1,6,2 / P2,3,9 / P3,4,6"
YES = {"P1": 0.75, "P2": 0.25, "P3": 0.4}
WIDE = {"bag_column": "precinct", "labels": ["yes", "no"], "unit": "count"}
LONG = {"labels": [], "label_column": "candidate", "value_column": "votes"}
LONG_RESULTS = (
    "precinct,candidate,votes / P1,yes,6 / P1,no,2 / P2,yes,3 / P2,no,9 / P3,yes,4 / P3,no,6"
)


@pytest.fixture
def send(shared_api):
    def send(results=RESULTS, rows=ROWS, **fields):
        shared_api.http.delete(MODEL)
        files = {
            name: ("a.csv", lines(file)) if isinstance(file, str) else file
            for name, file in {"rows": rows, "proportions": results}.items()
        }
        return shared_api.http.post(f"{MODEL}/bags", files=files, data=WIDE | fields)

    return send


def shares(reply, label="yes"):
    reply = reply if isinstance(reply, dict) else ok(reply)
    return {bag["name"]: pytest.approx(bag["proportions"][label]) for bag in reply["items"]}


def labels(reply):
    return sorted(reply["items"][0]["proportions"])


@pytest.mark.parametrize(
    "results",
    [
        "precinct\tyes\tno / P1\t1.520\t830",
        "precinct;yes;no / P1;1.520;830",
        "precinct;yes;no / P1;1,520;830",
        "precinct,yes,no / P1,1.520,830",
        ("a.xlsx", workbook(a=[["precinct", "yes", "no"], ["P1", "1.520", "830"]])),
        ("a.json", json.dumps({"rows": [{"precinct": "P1", "yes": "1.520", "no": 830}]})),
    ],
    ids=["tabs", "points", "commas", "csv", "xlsx", "json"],
)
def test_a_count_is_whole(send, results):
    reply = ok(send(results, unmatched="skip"))
    assert (shares(reply), "as 1520" in said(reply)) == ({"P1": 1520 / 2350}, True)


def test_counts_that_are_weighted_show_it(send):
    reply = send("precinct,yes,no / P1,1.500,4.5 / P2,2.25,1 / P3,1,1")
    assert shares(reply)["P1"] == 0.25


@pytest.mark.parametrize("unmatched", ["error", "skip"])
def test_lines_without_results_or_rows_are_skipped_and_listed(send, unmatched):
    results = RESULTS.replace("P1", "P6,X,X / P1") + " / P4,0,0 / P5,, / ,1,1 / Source: clerk,,"
    reply = ok(send(results, unmatched=unmatched))
    assert (shares(reply), reply["skipped"]) == (YES, ["P4", "P5", "P6", "Source: clerk"])
    assert noted(reply) == [2, 6, 7, 8, 9]


def test_bags_with_rows_and_no_results_are_named_at_once_or_skipped(send):
    tables = RESULTS + " / P4,0,0 / P5,, / P6,X,3", ROWS + " / P4,1 / P5,2 / P6,4"
    assert_problem(send(*tables), 422, "invalid_proportions", "'P4', 'P5' and 'P6'", "`unmatched`")
    reply = ok(send(*tables, unmatched="skip"))
    assert (shares(reply), reply["skipped"]) == (YES, ["P4", "P5", "P6"])


def test_skipping_hides_no_mistake_in_a_bag_that_has_rows(send):
    reply = send("precinct,yes,no / P1,0.5,0.5 / P2,0.5,0.2", unit="", unmatched="skip")
    assert_problem(reply, 422, "invalid_proportions", "'P2'", "0.7")
    reply = send(RESULTS + " / P3,1,1", unmatched="skip")
    assert_problem(reply, 422, "duplicate_bag", "'P3'")


@pytest.mark.parametrize(
    ("results", "skipped"),
    [
        (RESULTS + " / TOTALS,13,17", ["TOTALS"]),
        (RESULTS + " / TOTALS,13,18", ["TOTALS"]),
        (RESULTS + " / Insgesamt,13,17", ["Insgesamt"]),
        (RESULTS.replace("P1", "Iowa,13,17 / P1"), ["Iowa"]),
        (RESULTS.replace("P3", "Total,9,11 / P3") + " / Total,4,6", ["Total"]),
        (
            RESULTS.replace("P3", "Nord,9,11 / P3") + " / Süd,4,6 / Land,13,17",
            ["Land", "Nord", "Süd"],
        ),
    ],
)
def test_lines_of_totals_are_skipped(send, results, skipped):
    reply = ok(send(results))
    assert (shares(reply), reply["skipped"], "as a total" in said(reply)) == (YES, skipped, True)


@pytest.mark.parametrize("name", ["Total", "Insgesamt"])
def test_both_tables_may_have_a_line_of_totals(send, name):
    rows = f"precinct,voters / P1,80 / P2,120 / P3,100 / {name},300"
    assert shares(send(f"{RESULTS} / {name},13,17", rows)) == YES


def test_a_bag_with_rows_may_happen_to_be_the_sum_of_the_others(send):
    reply = send("precinct,yes,no / P1,100,50 / P2,200,150 / P3,300,200")
    assert shares(reply)["P3"] == 0.6


@pytest.mark.parametrize(
    ("results", "fields"),
    [
        ("precinct,yes,no,all / P1,6,2,8 / P2,3,9,12 / P3,4,6,10", {}),
        ("precinct,yes,no,all / P1,75,25,100 / P2,25,75,100", {"unit": "percent", "labels": []}),
        ("precinct,yes,no,Total / P1,6,2,9 / P2,3,9,12", {"labels": ["yes", "no", "Total"]}),
    ],
)
def test_a_label_that_is_the_total_is_refused(send, results, fields):
    reply = send(results, **{"labels": ["yes", "no", "all"], **fields})
    assert_problem(reply, 422, "invalid_proportions", "is the total", "`total_column`")


def test_a_share_may_be_a_half_everywhere(send):
    results = "precinct,a,b,c / P1,0.5,0.1,0.4 / P2,0.5,0.2,0.3 / P3,0.5,0.5,0"
    assert shares(send(results, unit="", labels=[]), "a") == dict.fromkeys(YES, 0.5)


def test_counts_may_be_out_of_a_total(send):
    results = "precinct,yes,shown / P1,6,8 / P2,3,12 / P3,400,1.000 / P4,0,0"
    fields = {"labels": [], "total_column": "Shown"}
    for unit in ("", "count"):
        reply = ok(send(results, **fields, rest="no", unit=unit))
        assert (shares(reply), labels(reply)) == (YES, ["no", "yes"])
    assert_problem(send(results, **fields), 422, "invalid_proportions", "'P1'", "`rest`")
    reply = send(results.replace("6,8", "9,8"), **fields, rest="no")
    assert_problem(reply, 422, "invalid_proportions", "add up to 9, but the total is 8")


@pytest.mark.parametrize("fields", [{}, {"labels": []}, {"labels": "votes"}, {"unit": ""}])
def test_long_form_without_its_fields_is_told_of_them(send, fields):
    reply = send(LONG_RESULTS, **fields)
    assert_problem(reply, 422, "duplicate_bag", "`label_column`", "`value_column`")


def test_long_form(send):
    reply = ok(send(LONG_RESULTS, **LONG))
    assert (shares(reply), labels(reply), reply["notes"]) == (YES, ["no", "yes"], [])
    results = "precinct,candidate,votes / P1,yes,75% / P2,yes,25% / P3,yes,0.4"
    assert shares(send(results, **LONG, unit="", rest="no")) == YES


def test_an_official_file_uploads_as_it_is(send):
    votes = {"P1": [4, 2, 1, 1], "P2": [3, 0, 5, 4], "P3": [1, 3, 2, 4], "P4": [0] * 4}
    votes["COUNTY TOTALS"] = [8, 5, 8, 9]
    table = ["Official canvass", "", "Ward ID,office,candidate,party,mode,votes"]
    for ward, (a, b, c, d) in votes.items():
        table += [f"{ward},Registered Voters,,,,50", f"{ward},Mayor,Ann,X,early,5"]
        table += [f"{ward},Mayor,Bob,Y,early,9"]
        for label, early, postal in [("Yes", a, b), ("No", c, d), ("Total Votes", a + c, b + d)]:
            modes = {"early": early, "postal": postal, "all": early + postal}
            table += [f"{ward},Levy,{label},,{mode},{count}" for mode, count in modes.items()]
    fields = {**LONG, "proportions_bag_column": "ward id"}

    reply = ok(send(" / ".join(table), **fields, where="Office:levy"))
    assert (shares(reply, "Yes"), labels(reply)) == (YES, ["No", "Yes"])
    assert reply["skipped"] == ["COUNTY TOTALS", "P4"]
    for mention in ("Added up", "differ in 'mode'", "totals over 'mode'", "'Total Votes'"):
        assert mention in said(reply)

    reply = send(" / ".join(table), **fields)
    assert_problem(reply, 422, "invalid_proportions", "'office'", "`where`")
    reply = ok(send(" / ".join(table), **fields, where=["office:Levy", "mode:early"]))
    assert shares(reply, "Yes")["P1"] == 0.8
    reply = send(" / ".join(table), **fields, where="office:Senate")
    assert_problem(reply, 422, "no_rows", "'Senate'", "'Mayor'")


@pytest.mark.parametrize("spelling", ["LEVY", "Levy.", "\uff2cevy"])
def test_a_filter_keeps_a_line_that_is_spelled_a_little_differently(send, spelling):
    results = f"office,precinct,candidate,votes / Levy,P1,yes,6 / {spelling},P1,no,2"
    assert shares(send(results, **LONG, where="office:Levy", unmatched="skip")) == {"P1": 0.75}


def test_only_counts_add_up(send):
    results = LONG_RESULTS.replace("P1,yes,6", "P1,yes,5 / P1,YES,1 / P1,yes,")
    reply = ok(send(results, **LONG))
    assert (shares(reply), noted(reply, "added_lines")) == (YES, [2, 3, 4])
    assert "Took 'YES' for 'yes'" in said(reply)
    assert_problem(send(results, **LONG, unit=""), 422, "duplicate_bag", "'P1'", "`unit`")
    withheld = send(results.replace("YES,1", "YES,*"), **LONG)
    assert_problem(withheld, 422, "invalid_proportions", "'P1' has a blank, withheld")


def test_labels_pick_among_the_values_and_rest_takes_the_others(send):
    results = LONG_RESULTS + " / P1,void,2"
    reply = ok(send(results, **LONG))
    assert (shares(reply, "void"), "Took 0" in said(reply)) == ({"P1": 0.2, "P2": 0, "P3": 0}, True)
    reply = ok(send(results, **{**LONG, "labels": ["yes", "no"]}))
    assert (shares(reply), "'void' were skipped" in said(reply)) == (YES, True)
    reply = ok(send(results, **{**LONG, "labels": "yes"}, rest="other"))
    assert (shares(reply)["P1"], labels(reply)) == (0.6, ["other", "yes"])
    reply = send(results, **{**LONG, "labels": ["yes", "maybe"]})
    assert_problem(reply, 422, "missing_column", "'maybe'")


@pytest.mark.parametrize(
    "results",
    [
        "precinct,candidate,votes,of / P1,yes,6,8 / P2,yes,1,12 / P2,yes,2,12 / P3,yes,4,10",
        "precinct,candidate,votes / P1,yes,6 / P1,Of,8 / P2,yes,3 / P2,Of,12 / P3,yes,4 / P3,Of,10",
    ],
)
def test_a_total_in_long_form_is_a_column_or_a_label(send, results):
    assert shares(send(results, **LONG, total_column="of", rest="no")) == YES


@pytest.mark.parametrize(
    ("in_rows", "in_results"), [("01001", "1001"), ("ASH", "Ash"), ("1.0", "1"), ("P 7", "P 007")]
)
def test_keys_match_where_only_their_spelling_differs(send, in_rows, in_results):
    reply = ok(send(RESULTS.replace("P1", in_results), ROWS.replace("P1", in_rows)))
    assert (shares(reply)[in_results], reply["skipped"]) == (0.75, [])
    assert f"'{in_rows}' for '{in_results}'" in said(reply)


def test_keys_that_may_be_two_bags_are_not_merged(send):
    results, rows = "precinct,yes,no / 01,6,2 / 001,3,9", "precinct,age / 01,30 / 001,40"
    assert shares(send(results, rows)) == {"01": 0.75, "001": 0.25}
    assert ok(send(results, rows + " / 1,50", unmatched="skip"))["skipped"] == ["1"]
    reply = send("precinct,yes,no / 1,6,2", rows, unmatched="skip")
    assert_problem(reply, 422, "unmatched_bags", "both '01' and '001'")


def test_rows_without_a_key_are_skipped_on_request(send):
    reply = ok(send(rows=ROWS + " / ,70", unmatched="skip"))
    assert (shares(reply), noted(reply)) == (YES, [5])


def test_labels_may_be_numbers(send):
    results = "bag,1,2,3,7 / 1,6,2,0,0 / 2,1,1,1,1"
    reply = send(results, "bag,age / 1,30 / 2,40", bag_column="bag", labels=["1", "2", "3", "7"])
    assert shares(reply, "1") == {"1": 0.75, "2": 0.25}


@pytest.mark.parametrize(
    ("fields", "mention"),
    [
        ({"label_column": "candidate"}, "go together"),
        ({"proportions_bag_column": ["a", "b"]}, "once for each"),
        ({"where": "office"}, "office:President"),
    ],
)
def test_fields_that_do_not_fit_together_are_refused(send, fields, mention):
    assert_problem(send(**fields), 422, "invalid_request", mention)


def test_counts_are_kept_with_the_rest_of_their_total(send):
    assert ok(send())["items"][0]["counts"] == {"yes": 6, "no": 2}
    results = "precinct,yes,cast / P1,6,8 / P2,3,12 / P3,4,10"
    reply = ok(send(results, labels="yes", total_column="cast", rest="other"))
    assert reply["items"][1]["counts"] == {"yes": 3, "other": 9}
