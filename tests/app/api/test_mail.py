import base64
import gzip

import pytest

from tests.support import mail
from tests.support.api import MODEL, assert_problem, ok
from tests.support.data import mail_rows
from tests.support.mail import HAM, SPAM, as_mbox, texts

MBOX = {"Content-Type": "application/mbox"}

pytestmark = pytest.mark.engines("postgres")


def encoded(*messages):
    return {"messages": [base64.encodebytes(raw).decode() for raw in messages]}


def test_mail_gives_the_same_answer_in_every_form(api, work):
    mail.upload(api)
    ok(api.http.post(f"{MODEL}/bags/trap", json=encoded(SPAM + b"\xff\0")))
    api.request_fit(target="inbox")
    work()
    assert (api.model()["row_kind"], api.version(1)["columns"]) == ("mail", {"message": "mail"})

    def predict(**request):
        return ok(api.http.post("/predict?model=spam", **request))["predictions"]

    singly = [
        predict(content=raw, headers={"Content-Type": "message/rfc822"})[0] for raw in (SPAM, HAM)
    ]
    assert [row["label"] for row in singly] == ["spam", "ham"]
    assert predict(json=encoded(SPAM, HAM)) == singly
    packed = gzip.compress(as_mbox([SPAM, HAM]))
    assert predict(content=packed, headers={**MBOX, "Content-Encoding": "gzip"}) == singly

    named = api.http.post(
        "/predict?model=spam&id_column=Subject", json=encoded(b"subject:\n a\n\nb", b"To: c\n\n")
    )
    assert [row["id"] for row in ok(named)["predictions"]] == ["a", None]
    echo, sent = "/predict?model=spam&header=Subject&header=To", encoded(b"Subject: =1%s\n\nb")
    [echoed] = ok(api.http.post(echo, json=sent))["predictions"]
    assert echoed["headers"] == {"Subject": "=1%s", "To": None}
    table = api.http.post(echo, json=sent, headers={"Accept": "text/csv"}).text.splitlines()
    assert table[0].startswith("header_Subject,header_To,label,")
    assert table[1].startswith("'=1%s,,")

    mailbox = as_mbox(mail.messages(100, 0.4, seed=3))
    low, high = ok(api.http.post("/proportions?model=spam", content=mailbox, headers=MBOX))[
        "intervals"
    ]["spam"]
    assert 0.2 < low < 0.4 < high < 0.6

    assert_problem(api.predict(["cash"]), 422, "wrong_row_kind", "message/rfc822")
    refused = api.http.put(f"{MODEL}/bags/more", json={"rows": mail_rows(2, 1)})
    assert_problem(refused, 422, "wrong_row_kind", "'more'")
    refused = api.http.post("/predict?model=spam", json={"messages": ["QQ==", "Subject: a"]})
    assert_problem(refused, 422, "invalid_mail", "Message 2")


def test_a_column_of_text_takes_strings_too(api, work):
    for bag, share in (("trap", 1), ("inbox", 0.2)):
        rows = [{"body": text} for text in texts(100, share)]
        api.put_bag(bag, rows, {"spam": share, "ham": 1 - share})
    api.request_fit()
    work()
    assert api.version(1)["columns"] == {"body": "text"}
    answer = ok(api.predict(["cash prize"]))
    assert answer == ok(api.predict([{"body": "cash prize"}]))
    assert answer["predictions"][0]["label"] == "spam"
