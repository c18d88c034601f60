"""Asking a version about rows, and what its traffic shows."""

import pytest
from playwright.sync_api import expect

from meanmap import MeanMapClassifier
from tests.support import mail
from tests.support.api import QUICK, ok
from tests.support.data import as_csv, mail_rows
from tests.support.processes import eventually
from tests.support.versions import version_file

pytestmark = pytest.mark.xdist_group("console")


@pytest.fixture(scope="module")
def file():
    return version_file(mail_rows(400, 0.5))


def test_one_row_in_a_form(console, model):
    texts = zip(mail_rows(240, 0.5), mail.texts(240, 0.5), strict=True)
    rows = [{**row, "note": text, "town": f"t{at % 60}"} for at, (row, text) in enumerate(texts)]
    model.put_bags(trap=(rows[:120], {"spam": 1}), good=(rows[120:], {"ham": 1}))
    model.add_version(version_file(rows))
    console.visit(f"models/{model.name}/predict")
    mean = sum(row["links"] for row in rows) / len(rows)
    expect(console.field("links")).to_have_value(f"{mean:.3g}")
    console.fill({"links": "9", "sender": "unknown", "note": 'cash, "prize"', "town": "t 7"})
    console.shows("knows no value that is spelled so")
    console.fill({"town": "T7"})
    expect(console.main).not_to_contain_text("spelled so")
    console.press("Predict")
    console.shows("spam says version 1", "against the same row with that column's average")
    assert {row[0]: row[2][0] for row in console.table("Why")}["links"] == "+"
    console.unfold("Is that wrong?")
    console.fill({"Its true label": "ham"})
    console.press("Keep it as a correction")
    console.shows("It is in the bag “feedback/ham”")
    console.audit()

    console.fill({"Answer with": "spam", "Threshold, in percent": "100"})
    console.shows("ham says version 1")
    assert {row[0]: row[2][0] for row in console.table("Why")}["links"] == "−"
    console.fill({"links": "", "sender": "", "note": "", "town": "elsewhere"})
    expect(console.main).not_to_contain_text("says version")
    console.press("Predict")
    console.shows("This is a guess")


def test_the_version_that_is_named_answers_for_every_row(console, model, file, tmp_path):
    model.add_version(file)
    console.visit(f"models/{model.name}/predict")
    console.tick("Pasted here")
    other = MeanMapClassifier(**QUICK).fit(
        mail_rows(20, 0.5), bags=[0] * 10 + [1] * 10, proportions={0: {"a": 1}, 1: {"b": 1}}
    )
    other.save(tmp_path / "other")
    model.add_version((tmp_path / "other").read_bytes())
    console.fill({"The rows to score": as_csv(mail_rows(14, 0.5)).replace(",", "\t")})
    console.press("Score them")
    console.shows("Version 1 scored 14 rows")
    answers = [row[1] for row in console.table("Answers")]
    assert (len(answers), set(answers)) == (14, {"spam", "ham"})

    console.tick("In a file")
    rows = [{"label": f"=r{at}", **row} for at, row in enumerate(mail_rows(50, 0.5, seed=2))]
    console.drop("The rows to score", "new.csv", as_csv(rows))
    expect(console.field("Column that names each row")).to_have_value("label")
    console.press("Score them")
    console.press("Estimate their proportions")
    [_, (label, share, _)] = console.table("Estimated proportions")
    assert (label, float(share[:-1])) == ("spam", pytest.approx(50, abs=8))
    console.audit()
    console.drop("The rows to score", "newer.csv", as_csv(rows) + ",,\nlast,many,known\n")
    console.shows("51 rows.")
    expect(console.main).not_to_contain_text("As one set")
    console.press("Score them")
    console.shows("Line 52: Skipped as empty.", "1 could not be read")
    first, *_, last = saved = console.download("Download all as CSV")
    assert (len(saved), first["id"], first["line"], first["label"]) == (51, "'=r0", "2", "spam")
    assert (last["line"], last["label"], "'many'" in last["error"]) == ("53", "", True)

    console.drop("The rows to score", "new.csv", as_csv(rows))
    console.shows("50 rows.")
    console.unfold("If their proportions differ")
    console.tick("I know them")
    console.fill({"Percent 2": "10"})
    console.press("Score them")
    scaled = console.download("Download all as CSV")
    assert sum(float(row["p_spam"]) for row in scaled) == pytest.approx(5, abs=0.01)


def test_drift(console, model, file):
    def score(rows):
        before = model.get("drift")["last_at"]
        ok(model.http.post("/predict", params={"model": model.name}, json={"rows": rows}))
        eventually(lambda: model.get("drift")["last_at"] != before)
        console.press("Look again")

    model.add_version(file)
    console.visit(f"models/{model.name}/drift")
    console.shows("has not scored enough")
    score(mail_rows(300, 0.8, seed=1))
    console.shows("300 rows", "No drift is seen")
    assert float(console.table("Estimated proportions")[1][1][:-1]) == pytest.approx(80, abs=5)
    score([{**row, "links": 30 * row["links"]} for row in mail_rows(1000, 0.5, seed=2)])
    console.refuses("The rows have drifted")
    assert console.table("Columns that changed")[0][0] == "links"
    console.audit()
