"""How well, and how fast, images and texts are learned through pretrained embeddings."""

from benchmarks import running
from benchmarks.embeddings import images, latency, rates, texts

running.main(
    __doc__,
    {
        "bags": images.small_bags,
        "improper": images.improper,
        "texts": texts.short_texts,
        "rates": rates.rates,
        "latency": latency.latency,
    },
)
