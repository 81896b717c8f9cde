"""What runs inside a worker process: one module for each kind of document, and the loop.

A reader has one function, `lines(data)`, and raises `Unreadable` for a cause that it can name.
"""
