"""The resolver and the transport are fakes, so no packet leaves these tests."""

import httpx
import pytest

import scopefs
from scopefs.tools.host import Credentials, Secret, web_fetch_tool

PUBLIC, OTHER_PUBLIC = "93.184.215.14", "2606:2800:21f:cb07::1"


class Network:
    """Every name is public unless `names` says otherwise. `/to?URL` redirects."""

    def __init__(self, names=None, **options):
        self.names = names or {}
        self.requests = []
        transport = httpx.MockTransport(self.answer)
        tool = web_fetch_tool(resolver=self.resolve, transport=transport, **options)
        self.tools = scopefs.Registry([tool], tenant="acme")

    def resolve(self, host):
        found = self.names.get(host, [PUBLIC])
        return next(found) if hasattr(found, "__next__") else found

    def answer(self, request):
        self.requests.append(request)
        if request.url.path == "/to":
            return httpx.Response(307, headers={"location": request.url.query.decode()})
        return httpx.Response(200, text=request.headers.get("x-key", "no key"))

    def fetch(self, url, **arguments):
        return self.tools.dispatch("web_fetch", {"url": url, **arguments})


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.169.254"),
        *("100.100.100.200", "192.0.0.192", "168.63.129.16", "224.0.0.1", "255.255.255.255"),
        *("::1", "::", "fe80::1", "fd00:ec2::254", "fec0::1", "ff0e::1", "::ffff:10.0.0.1"),
        *("::10.0.0.1", "64:ff9b::a00:1", "64:ff9b:1::1", "2002:a00:1::", "2001::1"),
    ],
)
def test_an_address_that_is_not_public_is_never_connected_to(address):
    network = Network({"inside.test": [address], "mixed.test": [PUBLIC, address]})
    literal = f"[{address}]" if ":" in address else address
    for host in (literal, "inside.test", "mixed.test"):
        assert network.fetch(f"http://{host}/").error.code == "denied"
    assert network.requests == []
    assert network.fetch(f"http://a.test/to?http://{literal}/").error.code == "denied"
    assert len(network.requests) == 1


@pytest.mark.parametrize("address", [PUBLIC, OTHER_PUBLIC, "64:ff9b::5db8:d70e"])
def test_the_connection_goes_to_the_address_that_was_checked(address):
    network = Network({"a.test": iter([[address], ["127.0.0.1"]])})
    assert (
        network.fetch("https://a.test:8443/", headers={"Host": "b.test"}).content["status"] == 200
    )
    [request] = network.requests
    assert (request.url.host, request.url.port) == (address, 8443)
    assert request.headers["host"] == "a.test:8443"
    assert request.extensions["sni_hostname"] == "a.test"
    assert network.fetch("https://a.test/").error.code == "denied"


@pytest.mark.parametrize(
    "url", ["file:///etc/passwd", "ftp://a.test/", "a.test", "http://", "http://a.test:99999/"]
)
def test_only_http_and_https_are_fetched(url):
    network = Network()
    assert network.fetch(url).error.code == "invalid_arguments"
    assert network.requests == []


def test_a_redirect_to_another_scheme_is_not_followed():
    assert Network().fetch("http://a.test/to?file:///etc/passwd").error.code == "tool_failed"


@pytest.mark.parametrize(
    ("host", "allowed"),
    [
        *[(host, True) for host in ("a.test", "WWW.A.test.", "x.b.test", "bücher.test")],
        *[(host, False) for host in ("nota.test", "a.test.evil.test", "b.test", "x.no.a.test")],
    ],
)
def test_the_host_can_allow_and_deny_hosts_on_every_hop(host, allowed):
    network = Network(allow_hosts=["a.test", "*.b.test", "bücher.test"], deny_hosts=["no.a.test"])
    assert network.fetch(f"http://{host}/").is_error != allowed
    assert network.fetch(f"http://a.test/to?{httpx.URL(f'http://{host}/')}").is_error != allowed


def test_allowing_a_host_does_not_allow_a_private_address_unless_asked():
    names = {"wiki.test": ["10.0.0.1"], "other.test": ["10.0.0.1"]}
    assert Network(names, allow_hosts=["wiki.test"]).fetch("http://wiki.test/").is_error
    network = Network(names, allow_private_hosts=["wiki.test"])
    assert not network.fetch("http://wiki.test/").is_error
    assert network.fetch("http://wiki.test/to?http://other.test/").error.code == "denied"


def test_a_denied_address_is_denied_under_any_name():
    for host in ("a.test", f"[::ffff:{PUBLIC}]"):
        assert Network(deny_hosts=[PUBLIC]).fetch(f"http://{host}/").error.code == "denied"


def test_a_refused_redirect_does_not_hide_that_a_post_was_sent():
    network = Network(deny_hosts=["b.test"])
    for method in ("GET", "POST"):
        result = network.fetch("http://a.test/to?http://b.test/", method=method)
        assert result.error.code == "denied"
        assert ("may have been carried out" in result.text) == (method == "POST")


@pytest.mark.parametrize("entry", ["https://a.test", "a.test:80", "10.0.0.0/8", ""])
def test_a_list_entry_that_could_match_nothing_raises(entry):
    with pytest.raises(ValueError, match="deny_hosts"):
        web_fetch_tool(deny_hosts=[entry])
    with pytest.raises(ValueError, match="host names"):
        Secret("value", hosts=[entry])


class TestCredentials:
    HEADERS = (("X-Key", "Bearer [secret:api]"),)

    @pytest.fixture
    def network(self):
        secrets = {"acme": {"api": Secret("s3cr3t_value", hosts=["a.test"])}}
        return Network(credentials=Credentials(secrets))

    def test_a_secret_is_sent_to_its_host_and_masked_in_the_reply(self, network):
        result = network.fetch("https://a.test/to?/echo", headers=dict(self.HEADERS))
        assert network.requests[-1].headers["x-key"] == "Bearer s3cr3t_value"
        assert result.content["body"] == "Bearer [secret:api]"
        assert "s3cr3t" not in repr(result)

    @pytest.mark.parametrize("url", ["https://b.test/", "http://a.test/"])
    def test_it_goes_to_no_other_host_and_never_in_the_clear(self, network, url):
        assert network.fetch(url, headers=dict(self.HEADERS)).error.code == "denied"
        assert network.requests == []

    @pytest.mark.parametrize("url", ["https://b.test/", "http://a.test/", "https://a.test:444/"])
    def test_it_does_not_follow_a_redirect_to_another_origin(self, network, url):
        result = network.fetch(f"https://a.test/to?{url}", headers=dict(self.HEADERS))
        assert result.content["body"] == "no key"
