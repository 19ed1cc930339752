"""Calls made up from the OpenAPI document, valid and not. None may end in a fault."""

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from agentroom_hub.api import openapi
from agentroom_hub.protocol.operations import OPERATIONS
from tests.support.hubs import running_hubs

pytestmark = pytest.mark.long

DOCUMENT = openapi.document()


@pytest.fixture(scope="module")
def schema():
    """Imported only here, since every worker of every run collects this module."""
    import schemathesis

    return schemathesis.openapi.from_dict(DOCUMENT)


@pytest.fixture(scope="module")
def hub(tmp_path_factory, new_database):
    """Its own, since wrong codes would throttle the joins of other tests."""
    with running_hubs(1, tmp_path_factory, DATABASE_URL=new_database()) as (hub,):
        yield hub


@pytest.fixture
def callers(room):
    """An owner and their agent, in a room where small ids name something."""
    agent, other = room.sam.bring("ada"), room.sam.bring("bob")
    room.sam.request(text="first")
    agent.create_task(title="first", paths=["a/"])
    other.claim_paths(paths=["b/"])
    other.propose_contract_change(doc="api", reason="first", content="a")
    return room.sam, agent


@pytest.mark.parametrize("route", DOCUMENT["paths"])
def test_no_call_ends_in_a_fault(route, callers, schema):
    from schemathesis import GenerationMode
    from schemathesis.checks import not_a_server_error
    from schemathesis.specs.openapi.checks import response_schema_conformance

    person, agent = callers
    operation = OPERATIONS.get(route.removeprefix("/api/"))
    caller = agent if operation and operation.agents else person
    described = schema[route]["POST"]

    @settings(
        max_examples=10,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.one_of(described.as_strategy(generation_mode=mode) for mode in GenerationMode))
    def call(case):
        if operation and operation.waits and isinstance(case.body, dict):
            case.body["seconds"] = 0
        case.call_and_validate(
            base_url=caller.url,
            headers={"Authorization": f"Bearer {caller.secret}"},
            checks=[not_a_server_error, response_schema_conformance],
            timeout=40,
        )

    call()
