"""The console, in real browsers. As a package, these tests can share one until the last ends."""

import pytest

pytest.register_assert_rewrite("tests.console.driver")
