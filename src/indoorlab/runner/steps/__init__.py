"""The workflow steps that score predictions and write the report."""
