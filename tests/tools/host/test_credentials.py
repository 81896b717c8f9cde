import json
from itertools import pairwise
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

import scopefs
from scopefs.tools.host import Credentials, Secret
from scopefs.tools.host.credentials import Loan
from scopefs.tools.host.masking import Mask
from scopefs.vfs.errors import Denied, StorageError

VALUE = 'dummy/"é"\nvalue'
SECRETS = {
    "acme": {"db": VALUE, "api": Secret("dummy-api", hosts=["API.example.com", "*.cdn.test"])},
    "other": {"theirs": "dummy-theirs"},
}
ACME = scopefs.ToolContext(tenant="acme")


def listing(credentials, scope=None, context=None):
    return scopefs.Registry([credentials.tool(scope)]).dispatch("list_credentials", None, context)


def test_the_model_can_list_its_tenants_names_and_no_values(scope):
    assert listing(Credentials(SECRETS), scope).content["credentials"] == [
        {"name": "api", "hosts": ["api.example.com", "*.cdn.test"], "in_variables": False},
        {"name": "db", "hosts": [], "in_variables": True},
    ]
    assert "dummy" not in repr(SECRETS["acme"]["api"])


def test_the_tenant_is_never_guessed(scope):
    credentials = Credentials(SECRETS)
    assert "db" in listing(credentials, context=ACME).text
    assert "db" in listing(credentials, scope, ACME).text
    assert listing(credentials).error.code == "denied"
    disagreeing = listing(credentials, scope, scopefs.ToolContext(tenant="other"))
    assert disagreeing.error.code == "denied"
    assert "other" not in disagreeing.text


def test_a_function_is_asked_afresh_for_each_call():
    values = iter(["dummy-1", "dummy-2", "dummy-3"])
    credentials = Credentials(lambda tenant, name: next(values), names=lambda tenant: ["key"])
    borrowed = [Loan(credentials, ACME).variables({"KEY": "key"}) for _ in range(2)]
    assert borrowed == [{"KEY": "dummy-1"}, {"KEY": "dummy-2"}]
    assert "key" in listing(credentials, context=ACME).text


def test_a_vaults_failure_is_not_quoted(caplog):
    def vault(tenant, name):
        raise RuntimeError("could not parse dummy-value")

    result = listing(Credentials(vault, names=lambda tenant: ["key"]), context=ACME)
    assert result.error.code == "tool_failed"
    assert "dummy" not in f"{result.error} {caplog.text}"


def test_a_secret_goes_only_to_the_hosts_that_it_is_meant_for():
    loan = Loan(Credentials(SECRETS), ACME)
    for host in ("api.example.com", "API.example.com.", "a.b.cdn.test"):
        assert loan.for_host("api", host) == "dummy-api"
    for host in ("example.com", "api.example.com.test", "xcdn.test", "cdn.test"):
        with pytest.raises(Denied):
            loan.for_host("api", host)
    with pytest.raises(Denied, match="no host"):
        loan.for_host("db", "api.example.com")


def careless(outcome):
    """Everything that a host could see of a tool that puts its secret everywhere."""

    def use(context: scopefs.ToolContext):
        with Loan(Credentials(SECRETS), context) as loan:
            value = loan.variables({"DB": "db"})["DB"]
            loan.context.update(value, details={value: [value]})
            return loan.mask.result(outcome(value))

    events = []
    tools = scopefs.Registry([scopefs.tool(use)], observers=[events.append], tenant="acme")
    return tools.dispatch("use"), events


def test_results_and_events_are_masked_in_every_usual_spelling():
    result, events = careless(
        lambda value: scopefs.ToolResult(
            [value, json.dumps(value), quote(value, safe=""), repr(value)], details={"a": value}
        )
    )
    assert result.content == ["[secret:db]", '"[secret:db]"', "[secret:db]", "'[secret:db]'"]
    assert "dummy" not in repr(events)


@pytest.mark.parametrize(
    ("kind", "code"), [(KeyError, "tool_crashed"), (StorageError, "storage_error")]
)
def test_errors_and_logs_are_masked(caplog, kind, code):
    def fail(value):
        raise kind(value) from ValueError(value)

    result, events = careless(fail)
    assert result.error.code == code
    assert "[secret:db]" in caplog.text
    assert "dummy" not in f"{result.error} {events} {caplog.text}"


@given(
    secrets=st.lists(st.text("AB", min_size=1, max_size=5), min_size=1, max_size=3),
    text=st.text("ABC", max_size=30),
    cuts=st.lists(st.integers(0, 30)),
)
def test_a_stream_is_masked_alike_however_it_is_split(secrets, text, cuts):
    mask = Mask()
    for number, secret in enumerate(secrets):
        mask.add(str(number), secret)
    shown, held_back = b"", b""
    for start, end in pairwise([0, *sorted(cuts), 30]):
        settled, held_back = mask.settled(held_back + text[start:end].encode())
        shown += settled
    shown += mask.data(held_back)
    assert shown.decode() == mask.text(text)
    assert not mask.finds(shown)
