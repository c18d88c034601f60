"""Aggregates as they are published, and what a fit is then given."""

import io
import time
from math import inf, nan

import numpy as np
import polars as pl
import pytest

from meanmap import InputError
from meanmap.app import media_types
from meanmap.app.api import table_uploads
from meanmap.app.api.requests.bags import AggregateQuery
from meanmap.app.errors import TooLarge
from meanmap.app.inputs.body import Body
from meanmap.app.settings import Limits
from meanmap.app.store import aggregate_cells
from tests.support.files import every_form, lines, noted, said

UNKNOWN = (0, inf)
LONG = {"label_column": "outcome", "value_column": "n", "labels": []}
TWO_KEYS = {"by": ["region", "device"]}
CELLS = {
    ("N", "phone"): [11, 40],
    ("N", "tv"): [7, 23],
    ("S", "phone"): [5, 61],
    ("S", "tv"): [9, 14],
}


def read(text, media_type=media_types.CSV, limits=None, **options):
    """Return the aggregate as it comes back from storage, and the reply's notes."""
    data = lines(text).encode() if isinstance(text, str) else text
    query = AggregateQuery(**{"by": ["device"], "labels": ["yes", "no"], **options})
    body = Body(io.BytesIO(data), len(data), media_type)
    packed, notes = table_uploads.aggregate("report", query, limits or Limits(), body)
    return aggregate_cells.unpack(packed.data), {"notes": notes}


def cells_of(aggregate):
    """Return each cell's figures by its key, with a pair for a range."""
    keys = [key if key[1:] else key[0] for key in zip(*aggregate.keys.values(), strict=True)]
    ends = np.stack([aggregate.lower, aggregate.upper], axis=-1).round(9).tolist()
    figures = [[low if low == high else (low, high) for low, high in cell] for cell in ends]
    return dict(zip(keys, figures, strict=True))


ROWS = [
    {"device": "007", "yes": 1200, "no": "<5"},
    {"device": "18-24", "yes": 0, "no": "*"},
    {"device": "65+", "yes": 3, "no": "17"},
]


@pytest.mark.parametrize(("media_type", "data"), every_form(ROWS).items(), ids=every_form(ROWS))
def test_every_format_gives_the_same_cells_and_keys_stay_text(media_type, data):
    aggregate, _ = read(data, media_type, noise=2, bag="week 1")
    assert cells_of(aggregate) == {"007": [1200, (0, 4)], "18-24": [0, UNKNOWN], "65+": [3, 17]}
    assert (aggregate.name, aggregate.by, aggregate.labels) == ("report", ["device"], ["yes", "no"])
    assert (aggregate.noise, aggregate.bag, aggregate.is_share) == (2, "week 1", False)
    assert np.isnan(aggregate.totals).all()


MARKS = ["", "*", "**", "x", "X", "..", "...", "-", ":", "(S)", "[c]", "n/a", "np", "Suppressed"]
RANGES = {"<5": (0, 4), "≤ 5": (0, 5), "fewer than 10": (0, 9), "1-4": (1, 4), "1 to 4": (1, 4)}
RANGES |= {">100": (101, inf), "100+": (100, inf), "<1.000": (0, 999), "<1": 0, "1 234": 1234}


@pytest.mark.parametrize(("cell", "meant"), (dict.fromkeys(MARKS, UNKNOWN) | RANGES).items())
def test_a_figure_is_read_as_what_it_allows(cell, meant):
    aggregate, _ = read(f"device,yes,no / phone,{cell},7 / tv,0,9")
    assert cells_of(aggregate) == {"phone": [meant, 7], "tv": [0, 9]}


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("device;yes;no / a;1.520;830 / b;7;12.000", {}, {"a": [1520, 830], "b": [7, 12000]}),
        (
            'device,yes,no / a,"1,520",1 / b,*,2 / c,<5,3',
            {},
            {"a": [1520, 1], "b": [UNKNOWN, 2], "c": [(0, 4), 3]},
        ),
        ("device;yes;no / a;-3,5;8 / b;2;−1", {"noise": 3}, {"a": [-3.5, 8], "b": [2, -1]}),
        ("device,yes,no / a,1.520,-3.25", {"noise": 3}, {"a": [1.52, -3.25]}),
        ("device,yes,no / a,1.5,30.25", {"unit": "count"}, {"a": [1.5, 30.25]}),
        ("device,yes / a,4", {"labels": ["yes"], "rest": "no"}, {"a": [4, UNKNOWN]}),
        ("Device,YES,No / a,4,5", {"labels": ["yes,no"]}, {"a": [4, 5]}),
        (
            "device,0,1 / 1.50,4,5 / 01/02/2024,1,2",
            {"labels": ["0", "1"]},
            {"1.50": [4, 5], "01/02/2024": [1, 2]},
        ),
        ("device,yes,no / 01/02/2024,1,2", {"dates": "dmy"}, {"2024-02-01": [1, 2]}),
        ("year,device,yes,no / 1,a,4,5 / 2,a,6,7", {"where": ["year:2"]}, {"a": [6, 7]}),
    ],
)
def test_counts(text, options, expected):
    aggregate, _ = read(text, **options)
    assert (cells_of(aggregate), aggregate.is_share) == (expected, False)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("a,12.5%,87.5% / b,<1%,*", {}),
        ("a,12.5,87.5 / b,<1,*", {"unit": "percent"}),
        ("a,0.125,0.875 / b,<0.01,*", {"unit": "fraction"}),
        ("a,0.125,0.875 / b,<0.01,*", {"labels": []}),
    ],
)
def test_shares(text, options):
    aggregate, _ = read(f"device,yes,no / {text}", **options)
    assert cells_of(aggregate) == {"a": [0.125, 0.875], "b": [(0, 0.01), UNKNOWN]}
    assert aggregate.is_share


def test_a_column_of_totals():
    text = "device,seen,yes / a,100,4 / b,*,3 / c,20,<5"
    aggregate, _ = read(text, labels=[], total_column="seen", rest="no")
    assert cells_of(aggregate) == {"a": [4, UNKNOWN], "b": [3, UNKNOWN], "c": [(0, 4), UNKNOWN]}
    np.testing.assert_array_equal(aggregate.totals, [100, nan, 20])


def test_titles_footnotes_and_blank_keys_are_noted():
    text = "Table 3,, / ,, / device,yes,no / a,4,90 / ,2,7 / b,1,30 / * Under 5,, / Source: us,,"
    aggregate, reply = read(text)
    assert cells_of(aggregate) == {"a": [4, 90], "": [2, 7], "b": [1, 30]}
    assert (noted(reply), noted(reply, "blank_keys")) == ([1, 2, 7, 8], [5])


@pytest.mark.parametrize(
    "margins",
    [
        "N,All,18,63 / S,All,14,75 / All,phone,16,101 / All,tv,16,37 / All,All,32,138",
        "N,Total,18,63 / S,Total,14,75",
        "N,Total,25,70 / S,Total,*,75",
        "N,All devices,18,63 / S,All devices,14,75",
        "N,Gesamt,18,63 / S,Gesamt,14,75",
        "N,,18,63 / S,,14,75 / ,,32,138",
        ",,32,138",
        "N Total,,18,63 / S Total,,14,75 / Grand Total,,32,138",
        "Subtotal,,18,63 / Subtotal,,14,75",
    ],
)
def test_margins_are_left_out_with_a_note(margins):
    body = " / ".join(",".join(map(str, [*key, *counts])) for key, counts in CELLS.items())
    aggregate, reply = read(f"region,device,yes,no / {body} / {margins}", **TWO_KEYS)
    assert cells_of(aggregate) == CELLS
    assert noted(reply) == list(range(6, 7 + margins.count(" / ")))


@pytest.mark.parametrize(
    ("text", "options", "kept"),
    [
        ("a,110,400 / b,-7,230 / Total,80,661", {"noise": 17}, ["a", "b"]),
        ("a,110,400 / b,-7,230 / ,80,661", {"noise": 17}, ["a", "b"]),
        ("a,10%,90% / b,30%,70% / All,20%,80%", {}, ["a", "b"]),
        ("Shell,50,90 / Total,20,30 / BP,40,10", {}, ["Shell", "Total", "BP"]),
        ("a,5,9 / All Saints,200,300 / b,4,1", {}, ["a", "All Saints", "b"]),
        ("a,10,20 / b,20,40 / c,30,60", {}, ["a", "b", "c"]),
        ("a,50,90 / Colgate Total,20,30", {}, ["a", "Colgate Total"]),
        ("a,1,2 / b,5,3 / State total,6,5", {}, ["a", "b"]),
        ("a,10,90 / ,90,10", {}, ["a", ""]),
    ],
)
def test_a_total_is_told_from_a_category(text, options, kept):
    assert read(f"device,yes,no / {text}", **options)[0].keys == {"device": kept}


def test_a_category_with_half_of_the_rows_is_no_total_under_noise():
    counts = np.random.default_rng(0).poisson([[1000] * 2, [600] * 2, [400] * 2] * 8)
    text = " / ".join(f"{at // 3},{at % 3},{yes},{no}" for at, (yes, no) in enumerate(counts))
    aggregate, _ = read(f"region,device,yes,no / {text}", noise=17, **TWO_KEYS)
    assert len(aggregate.lower) == 24


def test_keys_that_differ_only_in_case():
    aggregate, reply = read("device,yes,no / aB,1,2 / c,9,1 / Ab,3,4")
    assert (aggregate.keys["device"], noted(reply, "added_lines")) == (["aB", "c", "Ab"], [2, 4])
    text = "device,outcome,n / aB,yes,1 / Ab,no,2"
    assert cells_of(read(text, **LONG)[0]) == {"aB": [1, 2]}
    assert cells_of(read(f"{text} / Ab,yes,3", **LONG)[0]) == {"aB": [1, UNKNOWN], "Ab": [3, 2]}


def test_in_long_form_an_absent_line_is_unknown():
    text = "device,outcome,n / a,yes,4 / a,no,<5 / a,Total,7 / b,No,9 / b,Total,12 / All,yes,7"
    aggregate, reply = read(text, **LONG)
    assert cells_of(aggregate) == {"a": [4, (0, 4)], "b": [UNKNOWN, 9]}
    assert "Skipped 'Total' as a total" in said(reply)
    aggregate, _ = read(text, **LONG | {"total_column": "total"})
    assert (aggregate.labels, aggregate.totals.tolist()) == (["yes", "no"], [7, 12])


def test_in_long_form_parts_add_up_and_rest_takes_other_labels():
    text = "device,mode,outcome,n,of / a,x,yes,4,20 / a,y,yes,<5,20 / a,x,no,9,20 / b,x,yes,1,8"
    options = LONG | {"labels": ["yes"], "rest": "other", "total_column": "of"}
    aggregate, reply = read(text, **options)
    assert cells_of(aggregate) == {"a": [(4, 8), UNKNOWN], "b": [1, UNKNOWN]}
    assert (aggregate.totals.tolist(), noted(reply, "added_lines")) == ([20, 8], [2, 3])


WIDE = "device,yes,no / "


@pytest.mark.parametrize(
    ("text", "options", "code", "words"),
    [
        (f"{WIDE}a,1,2 / b,-3,4", {}, "invalid_proportions", "line 3.*`noise`"),
        (f"{WIDE}a,1,2 / b,3.5,4", {}, "ambiguous_value", "line 3.*`noise`.*`unit`"),
        (f"{WIDE}a,1,2 / b,-,4", {}, "ambiguous_value", "line 3.*none or withheld"),
        (f"{WIDE}a,1,2 / b,4-Jan,4", {}, "not_a_number", "'4-Jan' on line 3"),
        (f"{WIDE}a,1,2 / b,9-2,4", {}, "not_a_number", "'9-2' on line 3"),
        (f"{WIDE}a,1,2 / b,1e300,inf", {}, "not_a_number", "line 3"),
        (f"{WIDE}a,1,2 / b,3,4 / a ,5,6", {}, "duplicate_cell", "Lines 2 and 4.*'a'"),
        (f"{WIDE}a,10%,90", {}, "ambiguous_value", "'90' on line 2"),
        (f"{WIDE}a,10%,90%", {"noise": 1}, "invalid_proportions", "`noise` is for counts"),
        (f"{WIDE}a,0.1,0.9", {"noise": 1}, "ambiguous_value", "seem to be fractions"),
        (f"{WIDE}a,10%,60%", {}, "invalid_proportions", "line 2 add up to 70%.*`rest`"),
        (
            f"{WIDE}a,30%,40% / b,70%,60% / Total,100%,100%",
            {},
            "invalid_proportions",
            "each label's rows",
        ),
        (f"{WIDE}a,*,* / b,,", {}, "invalid_proportions", "Every figure"),
        (
            "device,click_rate / a,12",
            {"labels": ["click_rate"], "rest": "no"},
            "ambiguous_value",
            "`unit`",
        ),
        (f"{WIDE}Total,1,2", {}, "no_rows", "Every line is a total"),
        (f"{WIDE}a,1,2", {"labels": []}, "invalid_proportions", "name the columns"),
        (f"{WIDE}a,1,2", {"labels": ["yes"]}, "invalid_proportions", "`rest`"),
        (f"{WIDE}a,1,2", {"rest": "no"}, "invalid_proportions", "each label once"),
        (f"{WIDE}a,1,2", {"by": ["site"]}, "missing_column", "'site'.*`by`"),
        (f"{WIDE}a,1,2", {"by": ["device", "yes"]}, "invalid_request", "no key"),
        (
            f"{WIDE}a,12,10",
            {"labels": ["yes"], "total_column": "no", "rest": "r"},
            "invalid_proportions",
            "its total is 10",
        ),
        (
            f"{WIDE}a,2,10",
            {"labels": ["yes"], "total_column": "no"},
            "invalid_proportions",
            "`rest`",
        ),
        ("device,yes %,no % / a,10,90", {"labels": ["yes %", "no %"]}, "ambiguous_value", "`unit`"),
        (
            "device,yes,no,n / a,1,2,3 / b,4,5,9",
            {"labels": ["yes,no,n"]},
            "invalid_proportions",
            "'n' is the total",
        ),
        (
            "region,device,yes,no / N,a,1,2 / ,b,3,5 / S,a,8,1 / ,b,2,2",
            TWO_KEYS,
            "duplicate_cell",
            "blank key",
        ),
        ("device,outcome,n / a,yes,1 / a,no,2 / a,yes,1", LONG, "duplicate_cell", "Lines 2 and 4"),
        (
            "device,day,outcome,n / a,1,yes,1 / a,2,yes,3",
            LONG | {"noise": 2},
            "duplicate_cell",
            "differ in 'day'",
        ),
        (
            "device,outcome,n / a,yes,1 / a,no,2",
            {"labels": ["n"], "rest": "r"},
            "duplicate_cell",
            "`label_column`",
        ),
    ],
)
def test_what_is_in_doubt_is_refused_with_its_cause(text, options, code, words):
    with pytest.raises(InputError, match=words) as raised:
        read(text, **options)
    assert raised.value.code == code


def test_limits_apply():
    with pytest.raises(TooLarge, match="limit of 2"):
        read(f"{WIDE}a,1,2 / b,3,4 / c,5,6", limits=Limits(max_json_rows=2))
    with pytest.raises(InputError, match="limit is 1"):
        read(f"{WIDE}a,1,2", limits=Limits(max_labels=1))


def test_a_large_table_is_read_whole_and_soon():
    at, random = np.arange(100_000), np.random.default_rng(0)
    counts = random.normal(20, 17, (2, len(at))).round(2)
    frame = pl.DataFrame({"region": at // 20, "device": at % 20, "yes": counts[0], "no": counts[1]})
    start = time.process_time()
    aggregate, reply = read(frame.write_csv().encode(), noise=17, **TWO_KEYS)
    assert time.process_time() - start < 5
    np.testing.assert_array_equal(aggregate.lower, counts.T)
    assert not reply["notes"]
