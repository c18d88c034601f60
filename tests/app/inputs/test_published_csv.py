"""CSV files as offices publish them, by way of /preview."""

import pytest

from meanmap.app.inputs import reading
from meanmap.app.media_types import JSON, MAILBOX, TSV
from tests.support.api import assert_problem
from tests.support.files import lines, noted, said


def test_every_line_that_is_skipped_is_listed(preview):
    text = "Towns /  / ,zip,town / ---,---,--- / 0,1,Ash / ,, / ,zip,town / 1,2,Elm / Source: us"
    reply = preview(lines(text))
    assert (reply["rows"], noted(reply)) == ([["1", "Ash"], ["2", "Elm"]], [1, 2, 4, 6, 7, 9])
    assert "first column" in said(reply)
    assert preview(lines("zip,town / 1,Åre / 2,1.234 / "))["notes"] == []


@pytest.mark.parametrize(
    ("text", "skipped"),
    [
        ("county,voters / Total,900 / Ash,400 / Beech,500", [2]),
        ("county,voters / Ash,400 / Beech,500 / State Total,900", [4]),
        ("county,voters / Ash,400 / Insgesamt,900 / Beech,500", [3]),
        ("county,voters / Ash,400 / Beech,500 / ,900", [4]),
        ("county,voters / Ash,4 / Beech,5 / TOTALS,9", [4]),
        ('county,voters / Ash,"1,400" / Beech,500 / Ohio,"1,900"', [4]),
        ("county,voters,age,share / Ash,400,31,44.4% / Beech,500,45,55.6% / 合計,900,39,100%", [4]),
        (
            "county,voters / Ash,400 / North total,400 / Beech,500 / South total,500 / All,900",
            [3, 5, 6],
        ),
    ],
)
def test_a_line_of_totals_is_known_by_its_sums(preview, text, skipped):
    reply = preview(lines(text))
    assert ([row[0] for row in reply["rows"]], noted(reply)) == (["Ash", "Beech"], skipped)


@pytest.mark.parametrize("step", [1, -1])
def test_subtotals_may_close_or_open_their_groups(preview, step):
    rows = ["Ash,410", "Elm,520", "Nord,930", "Oak,75", "Ost,75", "Fir,300", "Yew,212", "Süd,512"]
    reply = preview("\n".join(["county,voters", *[*rows, "Land,1517"][::step]]))
    assert [row[0] for row in reply["rows"]] == ["Ash", "Elm", "Oak", "Fir", "Yew"][::step]


@pytest.mark.parametrize(
    "text",
    [
        "name,age / Ann,20 / Bob,30 / Cy,50",
        "ward,voters / P1,1000 / P2,2000 / P3,3000",
        "colour,price / red,400 / blue,500 / red,900",
        "x,y / 100,200 / 300,400 / 400,600",
        "firm,staff / Total,900 / Ash,400 / Beech,501",
    ],
)
def test_a_row_that_may_add_up_by_chance_is_kept(preview, text):
    assert preview(lines(text))["row_count"] == 3


def test_totals_are_found_at_either_end_of_a_file_of_many_parts(post, preview, monkeypatch):
    monkeypatch.setattr(reading, "BYTES_PER_PART", 500)
    rows = "".join(f"P{number},{number}\n" for number in range(100))
    reply = preview(f"ward,voters\n{rows}Alle,4950\n")
    assert (reply["row_count"], noted(reply)) == (100, [102])
    assert_problem(post(f"ward,voters\nAlle,4950\n{rows}"), 422, "invalid_table", "Line 2 is the")


@pytest.mark.parametrize("mark", ["(X)", "**", '"250,000+"', "N"])
def test_a_second_header_is_named_though_some_figures_are_withheld(post, mark):
    text = f"GEO_ID,NAME,INC / Geography,Area name,Median income / G1,Ash,41000 / G2,Beech,{mark}"
    reply = post(lines(f"{text} / G3,Cedar,52000"))
    assert_problem(reply, 422, "invalid_table", "Lines 1 and 2", "second header")


def test_a_header_of_two_lines_is_joined(preview):
    reply = preview(lines("ward,Ames,,Boone, / ,early,day,early,day / P1,1,2,3,4 / P2,5,6,7,8"))
    assert list(reply["columns"]) == ["ward", "Ames early", "Ames day", "Boone early", "Boone day"]
    assert (reply["row_count"], noted(reply, "joined_header")) == (2, [1, 2])


@pytest.mark.parametrize("text", ["a,b,c / 1,4,x, / 2,5,y,", "a,b,c, / 1,4,x / 2,5,y"])
def test_a_separator_may_end_the_rows_or_the_header(preview, text):
    assert preview(lines(text))["rows"] == [["1", "4", "x"], ["2", "5", "y"]]


def test_one_row_with_a_cell_too_many_may_have_slipped(post):
    assert_problem(post(lines("a,b,c / 1,x, / 2,y, z,")), 422, "ragged_rows", "line 3")


@pytest.mark.parametrize(
    "texts", [["one", '"two', "three", 'four"'], ['"Hi" she said', "b", '"open', "d"]]
)
def test_quotation_marks_in_tsv_swallow_no_rows(preview, texts):
    rows = [[str(number), text] for number, text in enumerate(texts)]
    reply = preview("\n".join(map("\t".join, [["n", "text"], *rows])), TSV)
    assert (reply["rows"], bool(noted(reply, "quotation_marks"))) == (rows, True)


def test_the_separator_may_stand_after_a_long_cell(preview):
    reply = preview("Export\n\ntext;n\n" + f"{'x' * 2**18};1\n" * 3)
    assert (list(reply["columns"]), reply["row_count"]) == (["text", "n"], 3)


def test_a_quoted_cell_may_still_have_several_lines(preview):
    assert preview('n\ttext\n1\t"a\nb"\n', TSV)["rows"] == [["1", "a\nb"]]
    reply = preview('n,text\n1,"a\n2,b"\n')
    assert (reply["rows"], noted(reply, "quotation_marks")) == ([["1", "a\n2,b"]], [2])


@pytest.mark.parametrize(
    "texts",
    [
        ["Hello; how are you", "Fine; thanks", "Good; bye"],
        ["Win, win, win", "Lunch?", "Yes, at noon"],
        ["a;b", "plain", "c;d;e"],
        ["first", "second, with more"],
    ],
)
def test_one_column_of_texts_may_hold_separators(preview, texts):
    reply = preview("\n".join(["text", *texts]))
    assert (list(reply["columns"]), reply["rows"]) == (["text"], [[text] for text in texts])


@pytest.mark.parametrize("text", ["a b c / 1 2 3 / 4 5 6", "town      size / New York  big"])
def test_a_table_with_spaces_is_named(post, preview, text):
    assert_problem(post(lines(text)), 422, "invalid_csv", "spaces")
    assert preview(lines("full name / Ann Lee / Bob Ray"))["row_count"] == 2


@pytest.mark.parametrize(
    ("text", "encoding", "name"),
    [
        ("город;возраст / Москва;30", "cp1251", "1251"),
        ("город;возраст / " + "1;2 / " * 9000 + "3;4", "cp1251", "1251"),
        ("πόλη;ηλικία / Αθήνα;30", "cp1253", "1253"),
        ("obec;věk / Plzeň;3 / České Budějovice;4 / Třebíč;5", "cp1250", "1250"),
        ("市,年齢 / 東京,30 / 大阪,4", "cp932", "932"),
        ("a,Größe / " + "1,2 / " * 9000 + "3,4", "cp1252", "1252"),
    ],
    ids=lambda value: value[:12],
)
def test_a_code_page_is_recognised_and_named(preview, text, encoding, name):
    reply = preview(lines(text).encode(encoding))
    assert (reply["columns"], name in said(reply)) == (preview(lines(text))["columns"], True)


def test_the_charset_may_be_a_parameter(preview):
    reply = preview("a,b\n1,Москва".encode("koi8-r"), charset="koi8-r")
    assert (reply["rows"], reply["notes"]) == ([["1", "Москва"]], [])


def test_a_decimal_mark_that_is_only_assumed_is_noted(preview):
    assert "'1.520' in column 'b' as 1.520" in said(preview("a\tb\nx\t1.520\n", TSV))


def test_a_problem_in_one_column_leaves_the_others_their_kinds(preview):
    rows = "".join(
        f"{n},{n or 'x1'},2024-01-{n % 9 + 1:02},{n or 'inf'}\n" for n in range(40, -1, -1)
    )
    reply = preview(f"a,b,c,d\n{rows}")
    assert reply["columns"] == {"a": "number", "b": "category", "c": "date", "d": "category"}
    assert [problem["code"] for problem in reply["problems"]] == ["not_a_number"] * 2


@pytest.mark.parametrize("body", ['{"columns": ["a"], "data": [[1]]}', '{"instances": [[1]]}'])
def test_another_layout_of_json_is_named(post, body):
    assert_problem(post(body, JSON), 422, "invalid_request", 'no "rows"', "orient")


@pytest.mark.parametrize(
    ("header", "count"),
    [
        ("X-Mozilla-Status: 0009", 2),
        ("X-Mozilla-Status2: 00200000", 2),
        ("X-Status: AD", 2),
        ("X-Mozilla-Status: 0001", 3),
        ("X-Mozilla-Status2: 10000000", 3),
        ("X-Status: AF\n\nX-Mozilla-Status: 0009", 3),
    ],
)
def test_a_deleted_message_is_left_out(preview, header, count):
    message = "From - Mon Mar 02 10:00:00 2026\nSubject: a\n{}\n\nHello\n\n".format
    reply = preview(message("To: b") + message(header) + message("To: c"), MAILBOX)
    assert (reply["row_count"], noted(reply)) == (count, [7] * (3 - count))
