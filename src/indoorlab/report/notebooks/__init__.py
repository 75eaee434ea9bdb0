"""The library that the notebooks call, and their execution and HTML export."""
