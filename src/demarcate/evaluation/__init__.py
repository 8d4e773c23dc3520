"""How well a classifier does on labelled rows."""
