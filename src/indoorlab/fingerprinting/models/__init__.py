"""The base classes and the registry of models, for any signal."""
