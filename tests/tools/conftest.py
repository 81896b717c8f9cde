import asyncio

import pytest

from scopefs import Registry


@pytest.fixture(params=["sync", "async"])
def either_dispatch(request):
    """`Registry.dispatch`, or `adispatch` made to look like it."""
    if request.param == "sync":
        return Registry.dispatch
    return lambda *given: asyncio.run(Registry.adispatch(*given))
