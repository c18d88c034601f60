"""The quickstart and the guides. Each `sh` block of a page is run, in order, in one shell."""

import csv
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.support.images import needs_extra, tiny_image_model
from tests.support.processes import MEANMAP, free_port, serving
from tests.support.programs import required

DOCS = Path(__file__).parents[2] / "docs"


def follow(page, api, folder, until=None, port=7833):
    """Return what the page's commands print, up to a heading."""
    text = (DOCS / page).read_text()
    blocks = re.findall(r"```sh\n(.*?)```", text[: until and text.index(until)], re.DOTALL)
    script = "".join(blocks).replace("--port 7833", f"--port {port}")
    path = f"{MEANMAP.parent}:{os.environ['PATH']}"
    env = {**os.environ, "PATH": path, "MEANMAP_URL": str(api.http.base_url)}
    done = subprocess.run(
        ["bash", "-e", "-c", script], cwd=folder, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stdout + done.stderr
    return done.stdout


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def percent(before, printed):
    return float(re.search(rf"{before}.*? ([\d.]+)%", printed)[1])


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with serving(f"sqlite:///{tmp_path_factory.mktemp('guides')}/a.db") as (api, _):
        yield api


@pytest.mark.xdist_group("guides")
class TestWithOneServer:
    def test_the_quickstart(self, api, tmp_path):
        printed = follow("quickstart.md", api, tmp_path)
        assert percent("estimated without labels:", printed) == pytest.approx(92, abs=2)
        assert percent("on 142 rows:", printed) > 90
        assert len(table(tmp_path / "tumours/answers.csv")) == 142

    def test_voters(self, api, tmp_path):
        lines = follow("guides/voters.md", api, tmp_path).splitlines()
        truth = {line["group"]: line for line in table(tmp_path / "voters/truth.csv")}
        wide, long = (list(csv.DictReader(lines[at : at + 10])) for at in (1, 11))
        for cell, again in zip(wide, long, strict=True):
            actual = float(truth[cell["group"]][cell["label"]])
            assert float(cell["low"]) <= actual <= float(cell["high"])
            assert float(cell["proportion"]) == pytest.approx(actual, abs=0.07)
            assert float(again["proportion"]) == pytest.approx(float(cell["proportion"]), abs=1e-3)
        assert len(table(tmp_path / "voters/by-precinct.csv")) == 120 * 9

    def test_aggregates(self, api, tmp_path):
        follow("guides/aggregates.md", api, tmp_path)
        answers = table(tmp_path / "aggregates/answers.csv")
        errors = [abs(float(row["id"]) - float(row["p_converted"])) for row in answers]
        assert sum(errors) / len(errors) < 0.03

    def test_coupons(self, api, tmp_path):
        printed = follow("guides/coupons.md", api, tmp_path)
        assert percent("on 1,000 rows:", printed) == pytest.approx(77, abs=2)

    def test_a_sample_overwrites_nothing(self, tmp_path):
        (tmp_path / "new.csv").write_text("mine")
        done = subprocess.run([MEANMAP, "sample", "coupons", tmp_path], capture_output=True)
        assert (done.returncode, (tmp_path / "new.csv").read_text()) == (2, "mine")


def test_spam(tmp_path):
    required("spamc")
    command = re.search(r"\$ meanmap serve (.*)", (DOCS / "guides/spam.md").read_text())[1]
    flags = shlex.split(command.replace("7833", str(port := free_port())))
    with serving(f"sqlite:///{tmp_path}/a.db", *flags) as (api, _):
        printed = follow("guides/spam.md", api, tmp_path, port=port)
        kept = [bag["name"] for bag in api.http.get("/models/spam/bags").json()["items"]]
    assert percent("start, estimated: ham", printed) == pytest.approx(88, abs=3)
    assert percent("on 400 rows:", printed) > 98
    assert "X-Spam-Flag: YES" in printed
    answers = re.findall(r"\n(?:Your invoice|Raffle),(\w+),", printed)
    assert answers == ["ham", "spam", "spam", "ham"]
    assert "Message successfully un/learned" in printed
    assert "Forgot 1." in printed
    assert [name.split("/")[1] for name in kept if name.startswith("inbox/")] == ["bob"]


@needs_extra
def test_images(tmp_path):
    # With one patch, even random weights keep a digit's shape.
    model = tiny_image_model(tmp_path / "model", width=48, patch_size=32)
    with serving(f"sqlite:///{tmp_path}/a.db", embeddings=model) as (api, _):
        printed = follow("guides/images.md", api, tmp_path)
    answers = re.findall(r"\n(?:new/)?(\w+)-\d+\.png,(\w+),", printed)
    assert len(answers) == 30
    assert sum(truth == label for truth, label in answers) > 24
    assert percent("\nimproper ", printed) == pytest.approx(20, abs=4)


def test_deployment(tmp_path):
    """Other tests run its commands for backups."""
    with serving(f"sqlite:///{tmp_path}/a.db") as (api, _):
        printed = follow("guides/deployment.md", api, tmp_path, until="## Postgres")
        assert api.http.get("/models").status_code == 401
    assert re.search(r"mail-team +admin +mail-\*", printed)
    assert re.search(r"radius.* of the rows are above", printed)
