"""Keys, on a server of their own, which also has no prefix and no worker."""

import pytest
from playwright.sync_api import expect

from tests.console.driver import Console
from tests.support.api import assert_problem
from tests.support.processes import serving

pytestmark = [pytest.mark.xdist_group("console"), pytest.mark.engines("sqlite")]


def test_keys_are_made_used_and_revoked(browser, database_url):
    with serving(database_url, "--no-worker") as (api, _):
        console = Console(browser, str(api.http.base_url))

        def made(name):
            console.shows(f"Copy the key “{name}” now")
            return console.field("The new key").input_value()

        api.upload(10)
        api.request_fit()
        console.visit("models/spam/bags")
        console.shows("Version 1 is being fitted", "No worker is alive")
        console.audit()
        console.press("Cancel the fit of version 1")
        console.shows("Cancelled the fit")
        assert api.version(1)["status"] == "cancelled"

        console.follow("Keys")
        console.fill({"Name": "boss"})
        console.press("Make the key")
        console.asks("every caller needs a key", answer="Make it")
        keys = {"boss": made("boss")}
        assert_problem(api.http.get("/models"), 401, "missing_key")
        for name, role, models in (("clerk", "predict", "*"), ("team", "admin", "mail-*, ads")):
            console.fill({"Name": name, "Role": role, "Models": models})
            console.press("Make the key")
            keys[name] = made(name)
        console.shows("teamadminmail-*, ads")
        console.audit()

        console.press("Sign out")
        expect(console.dialog).to_contain_text("needs an admin key")
        console.audit()
        for key, reason in (
            ("wrong", "does not know this key"),
            (keys["clerk"], "has a lesser role"),
            (keys["team"], "limited to some models"),
        ):
            console.sign_in(key)
            expect(console.dialog).to_contain_text(reason)
        console.press("Cancel")
        console.refuses("limited to some models")
        console.follow("meanmap")
        console.shows("There are none yet")
        console.follow("Keys")
        console.sign_in(keys["boss"])
        console.press("Revoke clerk")
        console.asks("cannot be brought back", answer="Revoke")
        console.shows("Revoked the key")
        api.http.headers["Authorization"] = f"Bearer {keys['clerk']}"
        assert_problem(api.predict([]), 401, "invalid_key")
        assert not console.faults
