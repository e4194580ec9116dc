import pytest

import concordwidgets as cw


@pytest.fixture(scope="session")
def pbc():
    return cw.examples.pbc()


@pytest.fixture
def explore():
    """`cw.explore`, with whatever it opened closed afterwards."""
    opened = []

    def explore(*data, **settings):
        opened.append(cw.explore(*data, **settings))
        return opened[-1]

    yield explore
    for workbench in opened:
        workbench.close()
