"""A model as bytes, in every format that a release has written."""
