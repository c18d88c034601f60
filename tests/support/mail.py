"""Made-up mail. Spam and ham draw their words from overlapping lists."""

import numpy as np

COMMON = ["the", "you", "and", "for", "this", "with", "our", "will", "have", "please", "today"]
WORDS = {
    True: ["winner", "prize", "casino", "pills", "cheap", "offer", "bonus", "claim", "cash"],
    False: ["meeting", "agenda", "review", "draft", "budget", "patch", "lunch", "team", "notes"],
}
SPAM = b"From: a@b.example\nSubject: claim your prize\n\nCheap pills, casino bonus cash for you\n"
HAM = b"From: a@b.example\nSubject: meeting agenda\n\nPlease review the budget draft and notes\n"


def texts(size, spam_share, seed=0):
    """The spam comes first."""
    random = np.random.default_rng(seed)
    return [
        " ".join([*random.choice(WORDS[spam], 4), *random.choice(COMMON + WORDS[not spam][:2], 5)])
        for spam in (np.arange(size) < size * spam_share).tolist()
    ]


def messages(size, spam_share, seed=0, headers="", footer=""):
    return [
        f"{headers}From: a@b.example\nSubject: {text.split()[0]}\n\n{text}\n{footer}".encode()
        for text in texts(size, spam_share, seed)
    ]


def as_mbox(messages):
    return b"".join(b"From a@b.example Mon Mar  2 10:00:00 2026\n%s\n" % raw for raw in messages)


def upload(api, size=100):
    for bag, share, seed in (("trap", 1, 1), ("inbox", 0.2, 2)):
        api.http.put(
            f"/models/spam/bags/{bag}?proportion=spam:{share}&rest=ham",
            content=as_mbox(messages(size, share, seed)),
            headers={"Content-Type": "application/mbox"},
        ).raise_for_status()
