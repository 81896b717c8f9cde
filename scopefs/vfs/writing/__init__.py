"""The operations that change files. Each one plans its steps, and `landing` takes them."""
