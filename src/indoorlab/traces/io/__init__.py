"""Discovery, parsing and storage of trace files."""
