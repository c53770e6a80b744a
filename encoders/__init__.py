"""A number or a time of day as active bits."""
