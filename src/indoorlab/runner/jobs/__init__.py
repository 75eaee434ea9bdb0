"""Execution of workflow jobs, and the content hashes that decide when a job reruns."""
