"""Programs that only the tests need."""

import os
import shutil

import pytest


def unavailable(reason):
    """Skip the test, except in CI, where everything must be there."""
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def require(program, package=None):
    """Return the program's path. `package` is the Debian package that has it."""
    path = shutil.which(program) or shutil.which(program, path="/usr/sbin:/usr/local/sbin")
    return path or unavailable(f"{program} is not installed (Debian: {package or program})")
