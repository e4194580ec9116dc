import os

import pytest

from tests.browser import jupyter


# Playwright keeps an event loop running while it is open, which other tests must not meet.
@pytest.fixture(scope="module")
def browser():
    with jupyter.launched() as browser:
        if browser is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(jupyter.HOW_TO_GET_A_BROWSER)
        yield browser
