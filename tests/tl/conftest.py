import pytest

from tests.tl.cells import make_cells


@pytest.fixture
def adata():
    return make_cells()
