"""Boards, columns and cards."""
