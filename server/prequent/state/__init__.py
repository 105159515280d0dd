"""The contract that every stored part of a model keeps."""
