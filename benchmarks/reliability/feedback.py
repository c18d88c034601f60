"""Users correct the 50 new messages on which the filter is furthest from right."""

from itertools import product

import numpy as np

from benchmarks import running
from benchmarks.mail.corpus import Corpus
from benchmarks.reliability.tasks import Mailboxes, error_on

CORRECTIONS = 50
SHARE = 0.1


def main(setup: running.Setup) -> None:
    def measure(name: str, seed: int) -> dict:
        corpus = Corpus.sms(setup.data) if name == "SMS" else Corpus.mail(setup.data)
        mail = Mailboxes.of(corpus, SHARE, seed)
        before, is_seen = mail.fit(SHARE), np.arange(len(mail.test.rows)) % 2 == 0
        seen, test = mail.test[is_seen], mail.test[~is_seen]
        gaps = np.abs(before.predict_proba(seen.rows)[:, 1] - seen.is_spam)
        corrections = seen[np.argsort(-gaps)[:CORRECTIONS]]
        after = mail.fit(SHARE, corrections)
        return {
            "set": name,
            "corrections wrong, before": error_on(corrections, before),
            "corrections wrong, after": error_on(corrections, after),
            "test error, before": error_on(test, before),
            "test error, after": error_on(test, after),
        }

    results = running.run(measure, product(["mail", "SMS"], setup.seeds(4)))
    running.show("Feedback, in percent", running.means_by_set(results), 2)
