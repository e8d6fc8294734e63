"""Source that runs only in the sandbox, where `linking` puts the parts that a script uses before that script.

`runtime` and `methods` serve rewritten code. Every other file stands for the module of its name, with `_` for a dot,
and its public names replace or add to the sandbox's own. All of it must keep to the Python that the sandbox has, and
no local variable may share its name with a top-level one.
"""
