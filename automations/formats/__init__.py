"""Reading and writing other formats. Plain Python, which `isolation` runs in a process of its own."""
