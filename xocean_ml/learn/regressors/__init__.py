"""The numerical methods behind a Model."""
