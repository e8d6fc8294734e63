from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from django.db import connection

import automations
from automations_site.modules.wiki import pages


def test_of_two_moves_at_once_that_would_make_a_cycle_one_is_refused(transactional_db, acme):
    together = Barrier(2)

    def move(page, parent):
        together.wait(30)
        try:
            return bool(pages.update(acme.owner, page, parent=parent.pk))
        except automations.Invalid:
            return False
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        for _ in range(5):
            pair = [pages.create(acme.owner, acme.org, title=title) for title in "ab"]
            assert sorted(pool.map(move, pair, pair[::-1])) == [False, True]
