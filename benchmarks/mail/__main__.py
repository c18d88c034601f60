import time
from dataclasses import dataclass
from itertools import product

import numpy as np

from benchmarks import mail, running
from benchmarks.mail import bogofilter
from benchmarks.mail.corpus import Corpus, fill_inbox
from meanmap import MeanMapClassifier


@dataclass(frozen=True)
class Case:
    share: float  # of spam in the inbox
    stated: float | None = None  # if that differs
    ham_in_trap: float = 0
    stamped: bool = False
    by_date: bool = False
    sms: bool = False
    rivals: bool = False


PROTOCOL = {
    "10% spam": Case(0.1, rivals=True),
    "25% spam": Case(0.25, rivals=True),
    "10%, stamped": Case(0.1, stamped=True, rivals=True),
    "25%, stamped": Case(0.25, stamped=True),
}
STRAINS = {
    "10%, split by date": Case(0.1, by_date=True, rivals=True),
    "10%, stated as 5%": Case(0.1, stated=0.05),
    "10%, stated as 20%": Case(0.1, stated=0.2),
    "10%, trap with 5% ham": Case(0.1, ham_in_trap=0.05),
    "SMS, 5%": Case(0.05, sms=True, rivals=True),
    "SMS, 10%": Case(0.1, sms=True),
}


def measure(setup: running.Setup, name: str, case: Case, seed: int) -> dict:
    corpus = Corpus.sms(setup.data) if case.sms else Corpus.mail(setup.data)
    training, test = corpus.split(seed, case.by_date)
    in_inbox = fill_inbox(training.is_spam, case.share, case.ham_in_trap)
    if case.stamped:  # new mail arrives in the inbox, spam and all
        training, test = training.stamped(in_inbox), test.stamped(np.ones_like(test.is_spam))

    stated = case.stated or case.share
    began = time.process_time()
    ours = _fit(training.rows, in_inbox, stated, seed)
    seconds = time.process_time() - began
    scores = {"": ours.predict_proba(test.rows)[:, 1]}
    if case.rivals:
        scores["labels"] = _fit(training.rows, ~training.is_spam, 0, seed).predict_proba(test.rows)[
            :, 1
        ]
    if case.rivals and not case.sms:
        scores["bogofilter"] = bogofilter.scores(
            training.rows[~in_inbox], training.rows[in_inbox], test.rows
        )
    as_target = ours.predict(test.rows, prior={"spam": stated, "ham": 1 - stated}) == "spam"
    estimate = ours.report_["estimated_accuracy"]
    return {
        "set": name,
        **{f"{who} error".strip(): _error(found > 0.5, test) for who, found in scores.items()},
        **{f"{who} caught".strip(): _caught(found, test) for who, found in scores.items()},
        "error, inbox's prior": _error(as_target, test),
        "estimated error": estimate and 100 * (1 - estimate["value"]),
        "CPU seconds": seconds,
    }


def _fit(rows: np.ndarray, in_inbox: np.ndarray, share: float, seed: int) -> MeanMapClassifier:
    proportions = {False: {"spam": 1}, True: {"spam": share, "ham": 1 - share}}
    return MeanMapClassifier(seed=seed).fit(rows, bags=in_inbox, proportions=proportions)


def _error(called_spam: np.ndarray, test: Corpus) -> float:
    return 100 * float(np.mean(called_spam != test.is_spam))


def _caught(scores: np.ndarray, test: Corpus) -> float:
    """The spam that scores above all but 1% of the ham."""
    threshold = np.quantile(scores[~test.is_spam], 0.99, method="higher")
    return 100 * float(np.mean(scores[test.is_spam] > threshold))


def _report(title: str, cases: dict[str, Case], setup: running.Setup) -> None:
    chosen = list(cases.items())[: 1 if setup.quick else None]
    results = running.run(
        measure, ((setup, *named, seed) for named, seed in product(chosen, setup.seeds(3)))
    )
    means = results.group_by("set", maintain_order=True).mean()
    running.show(f"{title}: percent; caught is at 1% false positives", means.to_dicts(), 2)


running.main(
    mail.__doc__,
    {
        "protocol": lambda setup: _report("Mail", PROTOCOL, setup),
        "strains": lambda setup: _report("Under strain", STRAINS, setup),
    },
)
