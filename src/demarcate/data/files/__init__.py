"""Tables in files."""

from demarcate.data.files.reading import read_table

__all__ = ["read_table"]
