"""The settings file: a server's settings, models, mutes, feeds and sinks, in TOML."""

from prequent.service.config.file import Config, load

__all__ = ["Config", "load"]
