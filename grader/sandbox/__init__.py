"""Starting, confining and limiting the processes that run students' code."""

# The exit status of a server that finds no way to confine its children.
UNCONFINABLE = 3
