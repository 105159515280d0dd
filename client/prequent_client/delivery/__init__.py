"""Get rows to a server once each: in batches, merged with other calls, or held by a writer."""
