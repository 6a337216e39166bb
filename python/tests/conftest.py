"""What the tests share. They run on the CPU, and on the GPU too if there is one."""

import os

import maskmul
import pytest


@pytest.fixture(scope="session")
def gpu() -> maskmul.Engine:
    try:
        return maskmul.Engine("gpu")
    except RuntimeError as error:
        if os.environ.get("MASKMUL_REQUIRE_GPU"):
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="session", params=["cpu", "gpu"])
def engine(request: pytest.FixtureRequest) -> maskmul.Engine:
    return request.getfixturevalue("gpu") if request.param == "gpu" else maskmul.Engine("cpu")
