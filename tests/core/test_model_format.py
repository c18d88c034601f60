import pytest
from numpy.testing import assert_array_equal

from meanmap import MeanMapClassifier
from meanmap.core import model_format
from meanmap.core.model_format import dump_model, load_model
from tests.support.data import Task, mail_rows


@pytest.mark.parametrize("kernel", ["linear", "laplacian", "auto"])
@pytest.mark.parametrize("method", ["auto", "mean_map"])
def test_a_model_answers_the_same_after_a_round_trip(method, kernel):
    rows = [{**row, "$array": row["sender"]} for row in mail_rows(100, 0.6)]
    rows[0]["links"] = None
    proportions = {"a": {"$array": 1}, "b": {"$array": 0.2, "ham": 0.8}}
    classifier = MeanMapClassifier(method, kernel=kernel)
    model = classifier.fit(rows, bags=["a"] * 50 + ["b"] * 50, proportions=proportions)._model
    loaded = load_model(dump_model(model))
    assert_array_equal(loaded.probabilities(rows), model.probabilities(rows))
    assert loaded.proportions(rows) == model.proportions(rows)


def test_a_later_format_is_refused(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(model_format, "FORMAT", model_format.FORMAT + 1)
        data = dump_model(Task.of([[1, 0], [0, 1]], 10).fit()._model)
    with pytest.raises(ValueError, match="Upgrade meanmap"):
        load_model(data)
