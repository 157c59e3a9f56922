"""Verification reports, as JSON, Markdown and one self-contained HTML page."""
