"""The command line and the README's commands, as their users run them."""

import csv
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.support import mail
from tests.support.data import as_csv, counts_by, mail_rows
from tests.support.files import lines
from tests.support.processes import MEANMAP, free_port

pytestmark = pytest.mark.xdist_group("users")

ROOT = Path(__file__).parents[2]


@pytest.fixture
def shell(shared_server, tmp_path):
    def shell(script, status=0, **changes):
        env = {"MEANMAP_URL": str(shared_server.http.base_url), "MEANMAP_KEY": "boss", **changes}
        env = {**os.environ, **env, "PATH": f"{MEANMAP.parent}:{os.environ['PATH']}"}
        command = ["bash", "-e", "-o", "pipefail", "-c", script]
        done = subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return shell


def test_the_readme_s_commands(shell, tmp_path):
    (tmp_path / "trap.mbox").write_bytes(mail.as_mbox(mail.messages(60, 1)))
    (tmp_path / "Maildir/cur").mkdir(parents=True)
    (tmp_path / "Maildir/dovecot.index").touch()
    for number, raw in enumerate(mail.messages(100, 0.1, seed=1)):
        (tmp_path / f"Maildir/cur/{number}").write_bytes(raw)
    (tmp_path / "new.eml").write_bytes(mail.SPAM)

    [script] = re.findall(
        r"```sh\n(meanmap upload.*?)```", (ROOT / "README.md").read_text(), re.DOTALL
    )
    done = shell(script)
    assert "Read 100 message files and 0 mailboxes; skipped 1." in done.stderr
    assert re.search(r"inbox +100 +ham 0.0% to 100.0%, spam 0.0% to 100.0%", done.stdout)
    assert "is ready and active" in done.stdout
    [share] = re.findall(r"Proportions of inbox, estimated: .* spam ([\d.]+)%", done.stdout)
    assert abs(float(share) - 10) < 3
    [p_ham] = re.findall(r"\nspam,(.+?),", done.stdout)
    assert float(p_ham) < 0.1
    assert shell("meanmap predict spam < new.eml", MEANMAP_KEY="clerk").stdout in done.stdout


def test_a_version_s_life(shell, tmp_path):
    (tmp_path / "a.csv").write_text(as_csv(mail_rows(80, 1)))
    (tmp_path / "b").write_text(as_csv(mail_rows(80, 0.25, seed=1)))
    done = shell("""
        meanmap upload t '[red]a' a.csv -p '[bold]x:1'
        meanmap upload t b - -p '[bold]x:25%' --rest y < b
        meanmap fit t --target b --kernel linear --column links:number
        meanmap export t -o - | meanmap import t - --no-activate
        meanmap activate t 2
        meanmap prune t --keep 0
        meanmap versions t
        meanmap models t
        meanmap report t
    """)
    for expected in (
        "Deleted versions: 1.",
        r"\n2 +active",
        r"\[red\]a +80 +\[bold\]x 100.0%",
        r"flag \[bold\]x from",
    ):
        assert re.search(expected, done.stdout)
    rows = list(
        csv.DictReader(shell("meanmap predict t --id-column links < b").stdout.splitlines())
    )
    assert (len(rows), list(rows[0])) == (80, ["id", "label", "p_[bold]x", "p_y"])
    estimate = json.loads(shell("meanmap proportions t b --format csv --json").stdout)
    assert estimate["proportions"]["y"] == pytest.approx(0.75, abs=0.1)
    refused = shell("meanmap fit t --kernel linear --strict", 1)
    assert "Warning (pure_bag_in_prior)" in refused.stdout
    assert "stays inactive" in refused.stderr
    assert "y 76.0%" in shell("meanmap set-proportions t b -p '[bold]x:24%' --rest y").stdout
    assert "nothing to cancel" in shell("meanmap cancel t 3", 1).stderr
    assert "Version 4 is still" in shell("meanmap fit t --timeout 0", 3).stderr
    assert "no model 't'" in shell("meanmap delete t --yes; meanmap models t", 1).stderr


def test_published_files_and_what_was_skipped_in_them(shell, tmp_path):
    rows = [{"ward": ward, **row} for ward in (1, 2) for row in mail_rows(40, ward / 3)]
    (tmp_path / "rows.csv").write_text(as_csv(rows))
    results = "Nr;Wahl;Stimme;Zahl;Gültig / 01;A;ja;1;3 / 02;A;ja;2;3 / 03;A;ja;0;0 / 01;B;x;1;1"
    (tmp_path / "results.csv").write_text(lines(results), "cp1252")
    (tmp_path / "new.csv").write_text(lines("links,sender / 1,known / , / 7,unknown"))
    done = shell("""
        meanmap upload p rows.csv --proportions results.csv --bag-column ward \\
          --proportions-bag-column nr --label-column stimme --value-column zahl \\
          --total-column gültig --rest nein --where wahl:A
        meanmap fit p --kernel linear --regularization 1
    """)
    assert re.search(r"01 +40 +ja 33.3%, nein 66.7%", done.stdout)
    for note in ("1252. If names look wrong, set --charset", "'1' for '01'", "line 5", "bags: 03"):
        assert note in done.stderr
    done = shell("meanmap predict p new.csv --lines")
    assert [row["line"] for row in csv.DictReader(done.stdout.splitlines())] == ["2", "4"]
    others = "meanmap proportions p new.csv; meanmap upload p 01 new.csv --append"
    assert (done.stderr + shell(others).stderr).count("Line 3: Skipped as empty.") == 3


def test_each_failure_has_a_sentence_and_an_exit_code(shell):
    assert "absent.csv: No such file" in shell("meanmap upload m b absent.csv", 1).stderr
    assert "spam:0.1" in shell("meanmap upload m b - -p spam", 2).stderr
    assert (
        "Cannot reach meanmap"
        in shell("meanmap models", 3, MEANMAP_URL=f"127.0.0.1:{free_port()}").stderr
    )
    assert "Name the bag" in shell("touch {a,b}.mbox.gz; meanmap upload m *.gz", 2).stderr
    assert "after the command" in shell("meanmap --version predict m", 2).stderr
    assert "with --rest" in shell("meanmap upload m b - -p a:0.5 <<< 'x'", 1).stderr
    assert "MEANMAP_KEY" in shell("meanmap models", 4, MEANMAP_KEY="clerk").stderr


def test_checks_feedback_and_a_nightly_refit(shell, tmp_path):
    # A check that equals a row of the trap would not be counted.
    rows = [{**row, "links": row["links"] + 0.005} for row in mail_rows(60, 0.5, seed=3)]
    spam, ham = rows[:30], rows[30:]
    labelled = [{**row, "y": "spam"} for row in spam] + [{**row, "y": "ham"} for row in ham]
    tables = {"trap": mail_rows(80, 1), "inbox": mail_rows(80, 0.25, seed=1)}
    for name, rows in (tables | {"spam": spam, "ham": ham, "all": labelled}).items():
        (tmp_path / f"{name}.csv").write_text(as_csv(rows))
    done = shell("""
        meanmap upload nightly trap trap.csv -p spam:1
        meanmap upload nightly inbox/1 inbox.csv -p spam:0..1 --rest ham
        meanmap set-proportions nightly inbox/1 -p spam:25% --rest ham
        meanmap upload nightly checks all.csv --label-column y --role check
        head -2 trap.csv | meanmap feedback nightly --label spam
        meanmap fit nightly --target 'inbox/*' --regularization 1 --kernel linear
        meanmap evaluate nightly --label spam spam.csv --label ham ham.csv
        meanmap set-proportions nightly trap -p ham:1
    """)
    assert "ham 0.0% to 100.0%, spam 0.0% to 100.0%" in done.stdout
    assert re.search(r"checks/ham +30 +ham 100.0% +check", done.stdout)
    assert "feedback/spam holds 1." in done.stdout
    [measured] = re.findall(r"measured on the checks: (.*)", done.stdout)
    assert f"version 1 on 60 rows: {measured}" in done.stdout

    refused = shell("meanmap fit nightly --like active --strict --json", status=1)
    assert "Version 2 stays inactive. It is clearly worse on the checks" in refused.stderr
    assert json.loads(refused.stdout)["options"]["target"] == "inbox/*"
    pruned = shell("meanmap prune nightly --bags 'inbox/*' --older-than 0s")
    assert pruned.stdout == "Deleted bags: inbox/1.\n"


def test_a_report_of_the_first_release_is_shown(shell):
    shell(f"meanmap import first {ROOT}/tests/formats/1/table-1.meanmap")
    assert re.search(r"\n0.5 +[\d.]+% +[\d.]+% *\n", shell("meanmap report first").stdout)


def test_from_counts_to_a_table_in_one_command(shell, tmp_path):
    wards = [(f"W{n}", 20 * n, 600 - 20 * n, 60 + 14 * n) for n in range(30)]
    one = [dict(zip(["ward", "young", "old", "yes"], ward, strict=True)) for ward in wards]
    groups = [{"ward": w["ward"], "age": g, "n": w[g]} for w in one[:20] for g in ("young", "old")]
    (tmp_path / "one.csv").write_text(as_csv(one))
    (tmp_path / "groups.csv").write_text(as_csv(groups))

    command = "meanmap crosstab wards --bag-column ward --label yes --rest no"
    done = shell(f"{command} one.csv --group-column young --group-column old")
    table = [line for line in csv.DictReader(done.stdout.splitlines()) if line["label"] == "yes"]
    found = {line["group"]: float(line["proportion"]) for line in table}
    assert found == pytest.approx({"young": 0.8, "old": 0.1}, abs=0.03)
    assert "'no' takes the 10,110 of 18,000 people" in done.stderr

    command += " groups.csv --count-column n --proportions one.csv --skip-unmatched"
    assert "--other-bags" in shell(command, status=1).stderr
    assert shell("meanmap crosstab wards").stdout == done.stdout
    cells = json.loads(shell(f"{command} --other-bags delete --per-bag --json").stdout)["cells"]
    assert {cell["bag"] for cell in cells} == {ward[0] for ward in wards[:20]}
    assert {cell["group"]["age"] for cell in cells} == {"young", "old"}


def test_from_an_aggregate_to_a_report_and_its_erasure(shell, tmp_path):
    rows = mail_rows(400, 0.4)
    (tmp_path / "rows.csv").write_text(as_csv(rows))
    (tmp_path / "report.csv").write_text(as_csv(counts_by(rows, 160, "sender")) + "other,-3,*\n")
    upload = "meanmap upload-aggregate ads '[b]s' report.csv --by sender --label spam --label ham"
    assert "set --noise" in shell(f"meanmap upload ads rows rows.csv; {upload}", status=1).stderr
    done = shell(f"{upload} --noise 2; meanmap fit ads; meanmap report ads; meanmap models ads")
    assert "Line 4: Took a figure that is blank, withheld or absent as unknown" in done.stderr
    assert re.search(r"\[b\]s +sender +spam, ham +3 +2 +–", done.stdout)
    assert re.search(r"\[b\]s +sender +3 +2 +\d +400 +2", done.stdout)
    assert "None" not in done.stdout
    erase = "meanmap delete ads --aggregate '[b]s' --yes >&2"
    assert json.loads(shell(f"{erase}; meanmap models ads --json").stdout)["aggregates"] == []
