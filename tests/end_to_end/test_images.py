"""Images and embeddings on real servers, through HTTP and the commands."""

import csv
import io
import os
import socket
import subprocess
from pathlib import Path

import numpy as np
import pytest

from meanmap import Client, MeanMapClassifier
from meanmap.app.media_types import JPEG, PNG, ZIP
from tests.support import mail, pictures, tensors
from tests.support.api import MODEL, QUICK, assert_problem, ok
from tests.support.files import zipped
from tests.support.images import needs_extra, picture, tiny_image_model, tiny_text_model
from tests.support.pictures import in_json, save
from tests.support.processes import MEANMAP, serving

pytestmark = pytest.mark.xdist_group("images")


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    return tiny_image_model(folder / "images"), tiny_text_model(folder / "texts")


@pytest.fixture(scope="module")
def served(sources, tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('images')}/a.db"
    with serving(url, embeddings=",".join(sources)) as served:
        yield served


@pytest.fixture
def api(served):
    return served[0]


def saved_version(path, embedding, rows=None):
    """Return the file of a version that was fitted here, which is quicker than by a worker."""
    rows = rows or list(pictures.pictures(40, 0.5).values())
    stated = {0: {"spam": 1}, 1: {"ham": 1}}
    classifier = MeanMapClassifier(**QUICK, embedding=embedding)
    classifier.fit(rows, bags=[0] * 20 + [1] * 20, proportions=stated).save(path)
    return path.read_bytes()


def has_torch(process):
    return any("libtorch" in mapped.path for mapped in process.memory_maps())


@needs_extra
def test_three_commands_make_a_model_that_scores_a_jpeg(api, sources, tmp_path):
    def meanmap(*arguments):
        env = {**os.environ, "MEANMAP_URL": str(api.http.base_url)}
        done = subprocess.run([MEANMAP, *arguments], cwd=tmp_path, env=env, capture_output=True)
        assert done.returncode == 0, done.stderr
        return (done.stdout if arguments[0] != "upload" else done.stderr).decode()

    save(tmp_path / "flagged", pictures.pictures(20, 1, seed=1) | {".DS_Store": b""})
    (tmp_path / "all.zip").write_bytes(zipped(pictures.pictures(40, 0.25, seed=2)))
    save(tmp_path / "new", {"b/c.jpg": picture("circle", 0), "a.png": picture("stripes", 0, "PNG")})
    told = meanmap("upload", "uploads", "flagged", "flagged", "-p", "bad:1")
    assert "Read 20 images; skipped 1." in told
    meanmap("upload", "uploads", "all", "all.zip", "-p", "bad:0.1..0.4", "--rest", "fine")
    told = meanmap("fit", "uploads", "--kernel", "linear", "--embedding", sources[0])
    assert f"Embedding: {sources[0]}, revision " in told
    found = csv.DictReader(meanmap("predict", "uploads", "new").splitlines())
    assert [(row["id"], row["label"]) for row in found] == [("a.png", "fine"), ("b/c.jpg", "bad")]
    assert meanmap("predict", "uploads", "new/b/c.jpg").splitlines()[1].startswith("bad,")
    with Client(str(api.http.base_url)) as client:
        stages = []
        client.fit("uploads", **QUICK, progress=lambda _, stage: stages.append(stage))
        assert not [stage for stage in stages if stage.startswith("embedding")]


@needs_extra
def test_images_get_one_answer_in_every_form_and_outside_the_api_s_process(
    api, served, sources, tmp_path
):
    ok(api.http.post(f"{MODEL}/import", content=saved_version(tmp_path / "a", sources[0])))
    files = {"c.jpg": picture("circle", 99), "a/s.png": picture("stripes", 99, "PNG")}

    def post(content, media_type, route="/predict", **query):
        sent = {"content": content, "headers": {"Content-Type": media_type}}
        return api.http.post(route, params={"model": "spam", **query}, **sent)

    def scores(*replies):
        return [row["probabilities"]["spam"] for one in replies for row in ok(one)["predictions"]]

    named = post(archive := zipped(files), ZIP, id_column="name", explain=True)
    found = [(row["id"], row["label"]) for row in ok(named)["predictions"]]
    assert found == [("c.jpg", "spam"), ("a/s.png", "ham")]
    as_json = api.http.post("/predict?model=spam", json=in_json(files.values()))
    singly = post(files["c.jpg"], JPEG), post(files["a/s.png"], PNG)
    assert scores(as_json, *singly) == pytest.approx(scores(named) * 2, abs=1e-4)
    assert len(scores(post(archive, ZIP, adapt=True))) == 2
    with tensors.client_at(api.http.base_url) as triton:
        raw, in_base64 = np.array([*files.values()], object), in_json(files.values())["images"]
        for sent in (tensors.tensor("image", raw), tensors.tensor("image", in_base64, False)):
            tensors.assert_same_answers(triton.infer("spam", [sent]), ok(as_json))
    assert ok(post(archive, ZIP, "/proportions"))["row_count"] == 2
    form = {"spam": ("c.jpg", files["c.jpg"]), "ham": ("h.zip", zipped({"s": files["a/s.png"]}))}
    assert ok(api.http.post("/evaluate?model=spam", files=form))["accuracy"]["value"] == 1

    with Client(str(api.http.base_url)) as client:
        folder = save(tmp_path / "folder", files)
        streamed = client.predict("spam", folder, id_column="name", lines=True)["predictions"]
        assert [(row["id"], row["label"]) for row in streamed] == found[::-1]
        assert [row["line"] for row in streamed] == [1, 2]
        lines = csv.DictReader(client.predict_csv("spam", folder).splitlines())
        assert [line["label"] for line in lines] == ["ham", "spam"]
        scaled = client.predict("spam", folder, proportions={"spam": 0.5, "ham": 0.5})
        assert scaled["predictions"][1]["probabilities"]["spam"] > 0.6
        save(folder, {"b.jpg": files["c.jpg"][:-200], "d.jpg": b"no picture"})
        client.predict_into("spam", folder, file := io.BytesIO(), keep_going=True)
        marked = list(csv.DictReader(file.getvalue().decode().splitlines()))
        assert [row["label"] for row in marked] == ["ham", "", "spam", ""]
        assert "'b.jpg' is damaged" in marked[1]["error"]

    broken = zipped({**files, "cut.jpg": files["c.jpg"][:-200]})
    assert_problem(post(broken, ZIP), 422, "invalid_image", "'cut.jpg' is damaged")
    refused = api.http.put(f"{MODEL}/bags/a", content=broken, headers={"Content-Type": ZIP})
    assert_problem(refused, 422, "invalid_image", "Bag 'a': File 'cut.jpg'")
    assert api.bags() == []
    assert_problem(post(archive, ZIP, id_column="file"), 422, "missing_column", "to name")
    assert_problem(api.predict(["cash"]), 422, "wrong_row_kind", "image/jpeg")
    assert not has_torch(served[1].process)
    assert any(map(has_torch, served[1].family()))


@needs_extra
def test_a_version_refuses_a_folder_that_has_changed(api, sources, tmp_path):
    file = saved_version(tmp_path / "a", sources[1], mail.texts(40, 0.5))
    ok(api.http.post("/models/texts/import", content=file))
    [answer] = ok(api.predict(["cash prize"], model="texts"))["predictions"]
    [expected] = MeanMapClassifier.load(tmp_path / "a").predict_proba(["cash prize"])
    assert list(answer["probabilities"].values()) == pytest.approx(expected, abs=1e-5)
    Path(sources[1], "notes.txt").write_text("changed")
    assert_problem(api.predict(["cash"], model="texts"), 409, "embedding_changed", "Fit again")


@needs_extra
def test_nothing_makes_a_server_fetch_what_is_not_allowed(sources, tmp_path, monkeypatch):
    file = saved_version(tmp_path / "a", sources[0])
    with serving(url := f"sqlite:///{tmp_path}/a.db", "--no-worker", embeddings=sources[0]) as (
        before,
        _,
    ):
        ok(before.http.post(f"{MODEL}/import", content=file))
    with socket.create_server(("127.0.0.1", 0)) as hub:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.getsockname()[1]}")
        with serving(url, "--no-worker", embeddings="none") as (api, server):
            pictures.upload(api, 5)
            assert api.model()["embeddings"] == []
            for options in ({}, {"embedding": "stranger/model"}, {"embedding": sources[0]}):
                refused = api.http.post(f"{MODEL}/fit", json=options)
                assert_problem(refused, 422, "embedding_not_allowed", "MEANMAP_EMBEDDINGS")
            refused = api.http.post("/models/other/import", content=file)
            assert_problem(refused, 422, "embedding_not_allowed")
            refused = api.http.post("/predict?model=spam", json=in_json([picture("circle", 0)]))
            assert_problem(refused, 409, "embedding_not_allowed")
            assert not any(map(has_torch, server.family()))
        hub.setblocking(False)
        with pytest.raises(BlockingIOError):
            hub.accept()


def test_without_the_extra_an_image_gets_one_sentence(tmp_path, monkeypatch):
    hidden = "import sys\nsys.modules.update(PIL=None, torch=None, transformers=None)\n"
    (tmp_path / "sitecustomize.py").write_text(hidden)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with serving(f"sqlite:///{tmp_path}/a.db", "--no-worker") as (api, _):
        sent = {"content": b"\xff\xd8\xff", "headers": {"Content-Type": JPEG}}
        refused = api.http.put(f"{MODEL}/bags/a", **sent)
        assert_problem(refused, 422, "missing_extra", "meanmap[embeddings]")
        api.put_bag("a", [{"v": [1, 2], "t": "a b c"}], {"spam": 1})
        api.put_bag("b", [{"v": [3, 4], "t": "d e f"}], {"ham": 1})
        refused = api.http.post(f"{MODEL}/fit", json={"embedding": "facebook/dinov2-small"})
        assert_problem(refused, 422, "missing_extra", "meanmap[embeddings]")
