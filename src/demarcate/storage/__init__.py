"""The model archive: versioned JSON and arrays. It knows no model."""
