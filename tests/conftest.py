import pytest

import demarcate as dm
from tests.support import REFERENCE, r_table


@pytest.fixture(scope="session")
def default():
    return dm.datasets.load("default")


@pytest.fixture(scope="session")
def iris():
    return dm.datasets.load("iris")


@pytest.fixture(scope="session")
def endometrial():
    return dm.read_table(REFERENCE / "endometrial.csv")


@pytest.fixture
def birthwt():
    return r_table("MASS", "birthwt")


@pytest.fixture
def credit():
    return r_table("modeldata", "credit_data")
