"""Generated requests, valid and not, against our own OpenAPI document."""

import hypothesis
import pytest
import schemathesis
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from meanmap.app.media_types import MAILBOX, MESSAGE, PARQUET, XLSX, ZIP
from tests.support.api import ok

for media_type in (ZIP, PARQUET, XLSX, MESSAGE, MAILBOX):
    schemathesis.serializer.alias(media_type, "application/octet-stream")


@pytest.mark.engines("postgres")  # the stricter of the two about values
@pytest.mark.filterwarnings("ignore::hypothesis.errors.HypothesisWarning")
def test_no_request_makes_the_server_fail(fitted):
    schema = schemathesis.openapi.from_dict(ok(fitted.http.get("/openapi.json")))
    operations = [result.ok() for result in schema.get_all_operations()]
    operations = [found for found in operations if found.path != "/health/workers"]  # 503 by design
    assert len(operations) > 20
    fitted.use_a_new_admin_key()  # or a generated key would shut the later requests out
    key = {"Authorization": fitted.http.headers["authorization"]}
    for operation in sorted(
        operations, key=lambda found: (found.method.upper() == "DELETE", -len(found.path))
    ):
        modes = [
            operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode
        ]

        @hypothesis.settings(max_examples=15, suppress_health_check=list(hypothesis.HealthCheck))
        @hypothesis.given(hypothesis.strategies.one_of(modes), hypothesis.strategies.booleans())
        def check(case, at_the_model):
            for values in (case.path_parameters, case.query):
                if isinstance(values, dict):
                    values.pop("wait", None)
                    if at_the_model and "model" in values:
                        values["model"] = "spam"
            checks = [not_a_server_error, response_schema_conformance]
            case.call_and_validate(str(fitted.http.base_url), checks=checks, headers=key)

        check()
