"""The classifiers. Each supplies class scores; the base class does the rest."""
