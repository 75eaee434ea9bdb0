"""The workflow's steps for traces, and the multi-floor test walks that they use."""
