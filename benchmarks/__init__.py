"""Our speed beside a peer's, in one run on one machine. See docs/performance.md."""
