"""Hearing every write to an exposed model.

Database triggers copy each row, as it was before a write, into an outbox in the writer's transaction. A worker undoes
these entries on the present tables to see a record before and after each write, and then deletes them.
"""
