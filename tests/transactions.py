"""Transactions on connections of their own, for tests that need two at once."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from django.db import connection, transaction


def elsewhere(function):
    def call():
        try:
            return function()
        finally:
            connection.close()

    return call


@contextmanager
def open_transaction(function, *, dies=False, rolls_back=False):
    """It commits when the block ends. One that `dies` runs none of its on_commit callbacks."""
    done, commit = threading.Event(), threading.Event()

    def host():
        with transaction.atomic():
            function()
            done.set()
            commit.wait(30)
            if dies:
                connection.run_on_commit.clear()
            transaction.set_rollback(rolls_back)

    with ThreadPoolExecutor(1) as pool:
        ended = pool.submit(elsewhere(host))
        try:
            assert done.wait(30), ended.result(0)
            yield
        finally:
            commit.set()
        ended.result()
