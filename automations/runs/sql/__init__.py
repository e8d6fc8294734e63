"""Every hand-written statement, and what differs between PostgreSQL and SQLite."""
