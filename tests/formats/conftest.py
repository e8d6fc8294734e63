from tests.conftest import ON_SERVERS

# These call the readers in the test's own process, and use no database.
collect_ignore_glob = ["test_*.py"] if ON_SERVERS else []
