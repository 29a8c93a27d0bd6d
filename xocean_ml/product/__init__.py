"""Recipes and the archive folders built from them."""
