"""The content of the report's pages: verdicts, findings, glossary and the check's status."""
