import json
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest

from meanmap import InputError, MeanMapClassifier
from meanmap.core.data.embeddings import Embedder
from meanmap.core.data.frames import as_table
from meanmap.core.features.pretrained import choice
from tests.support.images import needs_extra, picture, tiny_image_model, tiny_text_model

pytestmark = needs_extra

LABELS = ["circle"] * 40 + ["stripes"] * 50
EVIDENCE = {
    "bags": ["flagged"] * 30 + ["all"] * 60,
    "proportions": {"flagged": {"circle": 1}, "all": {"circle": 1 / 6, "stripes": 5 / 6}},
}
TEXTS = [f"{label} number {at}" for at, label in enumerate(LABELS)]


@pytest.fixture(scope="module")
def pictures():
    return [picture(label, seed) for seed, label in enumerate(LABELS)]


@pytest.fixture
def folder(tmp_path):
    return tiny_image_model(tmp_path / "model")


def fitted(rows, embedding, **arguments):
    return MeanMapClassifier(embedding=embedding, target="all").fit(rows, **EVIDENCE | arguments)


def refusal(work, *arguments):
    with pytest.raises(InputError) as caught:
        work(*arguments)
    return caught.value.code


def test_images_are_learned_from_bytes_and_predicted_from_paths(pictures, folder, tmp_path):
    stages = []
    fitted(pictures, folder, progress=lambda _, stage: stages.append(stage)).save(tmp_path / "v")
    assert stages[0] == "embedding: 8 of 90"
    for label in ("circle", "stripes"):
        (tmp_path / label).write_bytes(picture(label, 1000, "PNG"))
    model = MeanMapClassifier.load(tmp_path / "v")
    assert model.predict([tmp_path / "circle", tmp_path / "stripes"]).tolist() == LABELS[39:41]
    assert model.report_["embedding"]["name"] == model.embedding == folder
    with pytest.raises(InputError, match=r"File '.*/v' is not a JPEG"):
        model.predict([tmp_path / "v"])
    with pytest.raises(InputError, match="Image 2 is damaged"):
        model.predict([pictures[0], pictures[1][:700]])
    assert refusal(model.predict, ["a text"]) == "wrong_row_kind"


def test_a_version_refuses_a_folder_whose_model_has_changed(pictures, folder):
    model = fitted(pictures, folder)
    tiny_image_model(folder, seed=1)
    assert refusal(model.predict, pictures) == "embedding_changed"


def test_feedback_and_checks_are_embedded_too(pictures, folder):
    rows = [*pictures, picture("stripes", 500), picture("circle", 501)]
    report = fitted(
        rows,
        folder,
        bags=[*EVIDENCE["bags"], "told", "tested"],
        proportions=EVIDENCE["proportions"] | {"told": {"stripes": 1}, "tested": {"circle": 1}},
        roles={"told": "feedback", "tested": "check"},
    ).report_
    assert report["measured_accuracy"]["value"] == 1


def test_a_text_column_has_its_embedding_beside_its_words(tmp_path):
    rows = [{"note": text, "size": at % 3} for at, text in enumerate(TEXTS)]
    model = fitted(rows, tiny_text_model(tmp_path))
    assert {"note", "size", "note: circle"} <= set(model._model.encoder.feature_names)
    names = [candidate["name"] for candidate in model.report_["candidates"]]
    assert "self-trained tokens with vectors at 0, mean map" in names
    new = [{"Note": "circle number 100", "size": 1}, {"Note": None, "size": None}]
    assert model.predict(new)[0] == "circle"
    assert model.is_unfamiliar(new).tolist() == [False, True]


def test_a_texts_vector_does_not_depend_on_the_others(tmp_path):
    network = choice.for_fit(tiny_text_model(tmp_path))
    alone, among = (
        network.embed(as_table(texts), ["text"]).vectors["text"][0]
        for texts in (["a few words"], ["a few words", "word " * 5000, "\ud800", ""])
    )
    np.testing.assert_allclose(alone, among, atol=1e-6)


def test_an_embedding_that_does_not_suit_the_rows_is_refused(folder):
    assert refusal(fitted, TEXTS, folder) == "wrong_embedding"
    assert refusal(fitted, np.arange(90.0)[:, None], folder) == "invalid_options"
    assert refusal(fitted, [b"Subject: a\n\nb"] * 90, folder) == "invalid_options"


def test_pickled_weights_are_not_loaded(folder):
    import torch
    from safetensors.torch import load_file

    weights = Path(folder, "model.safetensors")
    torch.save(load_file(weights), Path(folder, "pytorch_model.bin"))
    weights.unlink()
    assert refusal(choice.for_fit, folder) == "embedding_unavailable"


def test_a_model_whose_weights_are_incomplete_is_refused(folder):
    config = json.loads((path := Path(folder, "config.json")).read_text())
    layers = {"num_hidden_layers": 2, "out_features": None, "out_indices": None}
    path.write_text(json.dumps(config | layers))
    with pytest.raises(InputError, match="lacks the weights"):
        choice.for_fit(folder)


def test_a_models_own_code_is_not_run(folder, tmp_path):
    Path(folder, "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.C", "AutoModel": "own.M"}}
    Path(folder, "config.json").write_text(json.dumps(config))
    assert refusal(choice.for_fit, folder) == "embedding_unavailable"
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("option", "allowed", "source"),
    [
        (None, None, "facebook/dinov2-small"),
        (None, ["a/b", "facebook/dinov2-small@v1"], "facebook/dinov2-small@v1"),
        (None, ["a/b", "c/d"], "a/b"),
        ("c/d", ["a/b", "c/d@v2"], "c/d@v2"),
    ],
)
def test_the_operator_decides_the_revision_and_the_default(option, allowed, source):
    assert choice.source_for(option, "image", allowed) == source


@pytest.mark.parametrize(("option", "allowed"), [(None, []), ("a/b@v2", ["a/b"]), ("/", ["a/b"])])
def test_nothing_else_is_allowed(option, allowed):
    assert refusal(choice.source_for, option, "image", allowed) == "embedding_not_allowed"
    embedder = Embedder(option or choice.DEFAULT_FOR_IMAGES, "0" * 40)
    assert refusal(choice.for_version, embedder, allowed) == "embedding_not_allowed"


def test_the_default_model_comes_from_the_hub_and_a_server_fetches_no_other_revision(pictures):
    model = fitted(pictures[::3], None, bags=EVIDENCE["bags"][::3])
    assert model.score([picture(label, 999) for label in LABELS[39:41]], LABELS[39:41]) == 1
    embedder = Embedder(**model.report_["embedding"])
    assert (embedder.name, len(embedder.revision)) == ("facebook/dinov2-small", 40)
    other = replace(embedder, revision="0" * 40)
    assert refusal(choice.for_version, other, [embedder.name]) == "embedding_changed"


def test_the_default_model_makes_the_vectors_that_stored_versions_were_fitted_on():
    from PIL import Image

    Image.linear_gradient("L").resize((90, 60)).save(file := BytesIO(), "PNG")
    network = choice.for_fit("facebook/dinov2-small")
    [vector] = network.embed(as_table([file.getvalue()]), ["image"]).vectors["image"]
    assert vector[:4] == pytest.approx([1.869, 1.767, 1.272, 0.036], abs=0.02)
