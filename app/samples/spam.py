"""Simulated mail: a spam trap, an inbox with 12% spam, and some sorted messages."""

import numpy as np

COMMON = "the you and for this with our will have please today your from about next new time more"
WORDS = {
    True: "winner prize casino pills cheap offer bonus claim cash free urgent loan guaranteed "
    "discount click exclusive unsubscribe credit lottery wire investment miracle limited act",
    False: "meeting agenda review draft budget patch lunch team notes report schedule invoice "
    "minutes project release ticket holiday contract slides feedback deadline call thanks room",
}
DOMAINS = {True: ["deals", "prizes", "mail"], False: ["office", "partner", "mail"]}
# Each mailbox's size and share of spam.
MAILBOXES = {
    "trap": (300, 1.0),
    "inbox": (800, 0.12),
    "today": (100, 0.12),
    "sorted-spam": (100, 1.0),
    "sorted-ham": (300, 0.0),
}
# Each has the other label's words, so the first filter gets it wrong.
MISTAKES = {
    "missed.eml": "From: billing@mail.example\nSubject: Your invoice\n\n"
    "Please review the invoice today, or your mailbox closes. Verify your password here.\n",
    "wrongly-flagged.eml": "From: canteen@mail.example\nSubject: Raffle\n\n"
    "The winner of our charity raffle may claim the prize at reception.\n",
}


def files() -> dict[str, bytes]:
    random, found = np.random.default_rng(0), {}
    for name, (size, share) in MAILBOXES.items():
        labels = random.permutation(np.arange(size) < size * share).tolist()
        envelope = "From sender@mail.example Mon Jan  5 09:00:00 2026\n"
        found[f"{name}.mbox"] = "".join(f"{envelope}{_message(one, random)}\n" for one in labels)
    found["new.eml"] = _message(True, random)
    found |= MISTAKES
    return {name: text.encode() for name, text in found.items()}


def _message(is_spam: bool, random: np.random.Generator) -> str:
    sources = [WORDS[is_spam].split(), WORDS[not is_spam].split(), COMMON.split()]
    words = [random.choice(sources[at]) for at in random.choice(3, 30, p=[0.3, 0.05, 0.65])]
    domain = f"{random.choice(DOMAINS[is_spam])}.example"
    return (
        f"From: sender{random.integers(500)}@{domain}\n"
        f"Message-ID: <{random.integers(10**12)}@{domain}>\n"
        f"Subject: {' '.join(words[:4])}\n\n"
        f"{' '.join(words[4:17])}\n{' '.join(words[17:])}\n"
    )
