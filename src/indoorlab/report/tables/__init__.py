"""Layout of tables, and their output as CSV, Markdown and LaTeX."""
