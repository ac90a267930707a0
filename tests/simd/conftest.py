from functools import cache

import pytest
from tools.vector_maths.harness import TARGETS, Harness

VECTOR_BUILDS = [(target, bits) for target in TARGETS for bits in (32, 64)]

# Long double has one lane on every instruction set, and NumPy knows only this machine's format.
SCALAR_BUILDS = [(target, 0) for target in TARGETS if target.name.endswith("baseline")]


def label(build):
    target, bits = build
    return f"{target.name}-{bits or 'long'}"


@pytest.fixture(scope="session")
def harness_for(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simd")

    @cache
    def build(target, bits):
        if not target.runs:
            pytest.skip(f"this machine cannot run {target.name}")
        return Harness(target, bits, folder)

    return build


@pytest.fixture(params=VECTOR_BUILDS, ids=label)
def vector(request, harness_for):
    """The headers in float32 and in float64, on each target."""
    return harness_for(*request.param)


@pytest.fixture(params=VECTOR_BUILDS + SCALAR_BUILDS, ids=label)
def om(request, harness_for):
    """The same as `vector`, and long double too."""
    return harness_for(*request.param)


@pytest.fixture(params=SCALAR_BUILDS, ids=label)
def long_double(request, harness_for):
    return harness_for(*request.param)
