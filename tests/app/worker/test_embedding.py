"""Which rows a fit embeds, and how long their vectors stay."""

import uuid
from dataclasses import dataclass, field

import pytest
import sqlalchemy as sa

from meanmap.app.settings import Limits, Settings
from meanmap.app.store import runs
from meanmap.app.store.tables import Embedding
from meanmap.app.worker import embedding, job
from tests.support import mail, pictures
from tests.support.api import MODEL, QUICK, assert_problem, ok
from tests.support.images import needs_extra, picture, tiny_image_model, tiny_text_model
from tests.support.pictures import in_json

pytestmark = needs_extra


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    of_images = [tiny_image_model(folder / str(seed), seed) for seed in (0, 1)]
    return [*of_images, tiny_text_model(folder / "texts")]


@pytest.fixture
def settings(database_url, sources):
    return Settings(database_url=database_url, embeddings=sources)


@dataclass
class Fits:
    """Runs fits in this process, which spares each the loading of PyTorch."""

    api: object
    database: object
    allowed: list
    stages: list = field(default_factory=list)

    def __call__(self, before_keeping=lambda: None, **options):
        """Return the version, and how many cells its fit embedded."""
        number, embedded = self.api.request_fit(**QUICK, **options), []
        with self.database.writing() as session:
            run = runs.Run(*runs.unfinished(session), uuid.uuid4())
            assert runs.begin(session, run)

        def receive(message):
            if isinstance(message, job.Progress):
                return self.stages.append(message.stage)
            before_keeping()
            embedded.extend(message.entries)
            with self.database.writing() as session:
                return runs.keep_embeddings(session, run, message.entries)

        outcome = job.outcome(self.database, run, Limits(embeddings=self.allowed), receive)
        with self.database.writing() as session:
            runs.end(session, run, outcome)
        return self.api.version(number), len(embedded)

    @property
    def kept(self):
        with self.database.reading() as session:
            return session.scalar(sa.select(sa.func.count()).select_from(Embedding))


@pytest.fixture
def fit(api, database, sources):
    return Fits(api, database, sources)


def tell(api, label, files, route="/feedback"):
    query = {"model": "spam"} | ({"label": label} if label else {})
    return ok(api.http.post(route, params=query, json=in_json(files)))


def test_a_row_is_embedded_once_and_its_vector_goes_with_it(api, fit, sources):
    pictures.upload(api)
    first, count = fit()
    assert (first["report"]["embedding"]["name"], count) == (sources[0], 40)
    assert "embedding: 40 of 40" in fit.stages
    again, count = fit()
    assert (again["report"]["bags"], count) == (first["report"]["bags"], 0)

    ok(api.http.post(f"{MODEL}/bags/trap", json=in_json(pictures.pictures(3, 1, 3).values())))
    assert (fit()[1], fit(embedding=sources[1])[1], fit.kept) == (3, 43, 86)

    replacement = pictures.bag("trap", 10, 1, seed=4)
    ok(api.http.post(f"{MODEL}/bags", json={"bags": [replacement]}))
    assert fit.kept == 40  # those of the bag that shared its chunk
    version, count = fit()
    assert count == 10
    predicted = {bag["name"]: bag["predicted_proportions"] for bag in version["report"]["bags"]}
    assert predicted["inbox"]["spam"] < 0.5 < predicted["trap"]["spam"]

    ok(api.http.post(f"{MODEL}/prune", json={"bags": "trap", "older_than": "0s"}))
    assert fit.kept == 40
    ok(api.http.delete(MODEL))
    assert fit.kept == 0


def test_a_cancelled_fit_keeps_what_it_finished(api, fit, monkeypatch):
    monkeypatch.setattr(embedding, "IMAGES_AT_ONCE", 16)
    pictures.upload(api)
    version, _ = fit(lambda: fit.kept and ok(api.http.post(f"{MODEL}/versions/1/cancel")))
    assert (version["status"], fit.kept, fit()[1]) == ("cancelled", 16, 24)


def test_a_bag_that_is_erased_during_a_fit_leaves_no_vector(api, fit):
    pictures.upload(api)
    version, _ = fit(lambda: api.http.delete(f"{MODEL}/bags/trap"))
    assert (version["status"], fit.kept) == ("cancelled", 0)


def test_a_fit_reads_its_rows_though_their_chunk_is_rewritten_meanwhile(api, fit):
    ok(api.http.post(f"{MODEL}/bags", json={"bags": [pictures.bag("a", 4, 1, seed=5)]}))
    unused = {**pictures.bag("unused", 5, 1, seed=6), "proportions": None}
    bags = [unused, pictures.bag("trap", 20, 1, seed=1), pictures.bag("inbox", 20, 0.2, seed=2)]
    ok(api.http.post(f"{MODEL}/bags", json={"bags": bags}))
    version, count = fit(lambda: api.http.delete(f"{MODEL}/bags/unused"))
    assert (version["status"], count, fit.kept) == ("ready", 44, 44)

    ok(api.http.post(f"{MODEL}/bags", json={"bags": bags[1:]}))
    assert fit()[0]["report"]["bags"] == version["report"]["bags"]


def test_the_vectors_of_feedback_follow_their_rows(api, fit):
    pictures.upload(api)
    circles = [picture("circle", seed) for seed in range(33)]
    tell(api, "spam", circles[:10])
    tell(api, "spam", circles[10:20])
    assert fit()[1] == 60
    assert tell(api, "spam", circles[19:])["added"] == 13  # which merges their chunks
    assert fit()[1] == 13
    assert tell(api, None, circles[:2], "/feedback/forget")["forgotten"] == 2
    assert tell(api, "ham", circles[2:3])["relabelled"] == 1
    assert (fit.kept, fit()[1]) == (70, 1)
    with fit.database.reading() as session:
        assert len(set(session.scalars(sa.select(Embedding.digest)))) == 71


@pytest.mark.engines("sqlite")
def test_a_strict_fit_compares_with_a_version_of_another_embedder(api, fit, sources):
    pictures.upload(api)
    fit()
    for label, share in (("spam", 1), ("ham", 0)):
        checks = {**pictures.bag(f"checks/{label}", 10, share, seed=7), "role": "check"}
        ok(api.http.post(f"{MODEL}/bags", json={"bags": [checks]}))
    tell(api, "spam", [picture("circle", 7000)])  # one of the checks
    for bag, share in (("trap", 0), ("inbox", 0.8)):
        ok(api.http.patch(f"{MODEL}/bags/{bag}?proportion=spam:{share}&rest=ham"))
    version, count = fit(embedding=sources[1], strict=True)
    assert (version["held_back"]["code"], count) == ("worse_on_checks", 61 + 20)
    assert "of 19 rows wrong" in version["held_back"]["detail"]


@pytest.mark.engines("sqlite")
def test_each_column_of_text_is_embedded(api, fit, sources):
    for bag, share in (("trap", 1), ("inbox", 0.2)):
        texts = zip(mail.texts(30, share, 1), [None, *mail.texts(29, share, 2)], strict=True)
        rows = [{"title": title, "body": body, "n": 1} for title, body in texts]
        api.put_bag(bag, rows, {"spam": share, "ham": 1 - share})
    plain, count = fit()
    assert (plain["report"]["embedding"], count) == (None, 0)
    version, count = fit(embedding=sources[2])
    assert (version["report"]["embedding"]["name"], count) == (sources[2], 120)
    assert fit(like="active")[0]["report"]["embedding"] == version["report"]["embedding"]
    assert fit.kept == 120
    assert fit(embedding=sources[0])[0]["error"]["code"] == "wrong_embedding"
    ignored = {"embedding": sources[2], "columns": {"title": "ignore", "body": "category"}}
    assert_problem(api.http.post(f"{MODEL}/fit", json=ignored), 422, "invalid_options", "neither")


@pytest.mark.engines("sqlite")
def test_a_worker_keeps_to_its_own_list(api, fit, sources):
    pictures.upload(api, 5)
    fit.allowed = sources[1:]
    version, count = fit(embedding=sources[0])
    assert (version["error"]["code"], count) == ("embedding_not_allowed", 0)
