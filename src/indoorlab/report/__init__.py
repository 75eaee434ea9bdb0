"""Rendering of the report: tables, figures, notebooks, HTML pages and the PDF."""
