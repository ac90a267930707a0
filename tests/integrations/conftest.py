import pytest

import opmill
from integrations.samples import USER_FILE


@pytest.fixture(scope="session")
def user_ops(pack_cache):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPMILL_CACHE", pack_cache)
        return opmill.load(USER_FILE)


@pytest.fixture
def op(name, request):
    """The op that the test's `name` parameter names."""
    return getattr(opmill.ops, name, None) or getattr(request.getfixturevalue("user_ops"), name)
