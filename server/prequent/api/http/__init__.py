"""The HTTP shell: every call as JSON, uploads, probes, metrics and the dashboard's files."""
