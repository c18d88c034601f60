"""A mail backend's call to meanmap: `python backend.py < message.eml` prints the folder for it.

It finds the service by MEANMAP_URL, and its key in MEANMAP_KEY.
"""

import logging
import sys

from meanmap import Client, ServiceError

THRESHOLD = 0.5

# One client for the life of the process. Mail should not wait long for a filter.
client = Client(timeout=5, retries=1)


def folder_for(message: bytes) -> str:
    try:
        [prediction] = client.predict("spam", message)["predictions"]
    except ServiceError as error:  # losing a verdict is better than losing mail
        logging.warning("Delivering without a verdict: %s", error)
        return "Inbox"
    return "Junk" if prediction["probabilities"]["spam"] >= THRESHOLD else "Inbox"


if __name__ == "__main__":
    print(folder_for(sys.stdin.buffer.read()))
