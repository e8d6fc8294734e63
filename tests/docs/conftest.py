from tests.conftest import ON_SERVERS

# They make their own databases, and so are the same on both profiles.
collect_ignore_glob = ["test_*"] if ON_SERVERS else []
