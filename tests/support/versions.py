"""Versions that are fitted in the test's own process, which is quicker than by a worker."""

import tempfile
from pathlib import Path

from meanmap import MeanMapClassifier
from tests.support.api import QUICK


def version_file(rows, **options):
    """The first half of the rows is spam."""
    bags = [0] * (len(rows) // 2) + [1] * (len(rows) // 2)
    classifier = MeanMapClassifier(**QUICK, **options)
    classifier.fit(rows, bags=bags, proportions={0: {"spam": 1}, 1: {"ham": 1}})
    with tempfile.TemporaryDirectory() as folder:
        classifier.save(path := Path(folder, "version"))
        return path.read_bytes()
