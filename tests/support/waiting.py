"""Tests wait for conditions, never for fixed times."""

import inspect
import time

import pytest


def until(condition, seconds=20, explain=None):
    """Return the first truthy value of `condition()`. If none comes, fail, adding the text of `explain()`."""
    __tracebackhide__ = True
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        if waited > seconds:
            source = inspect.getsource(condition).strip() if inspect.isfunction(condition) else condition
            pytest.fail(f"Still {value!r} after {seconds} s: {source}\n{explain() if explain else ''}")
        # Asking often takes the processor from what is being waited for.
        time.sleep(min(0.01 + waited / 8, 0.15))
    return value
