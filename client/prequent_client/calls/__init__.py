"""The calls of the API, a topic to a module: their requests, and the results that they give.

Each is written once, as an operation that does no I/O. A line in `methods` makes it a method of
both clients.
"""
