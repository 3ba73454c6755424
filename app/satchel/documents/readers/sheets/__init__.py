"""Cells, as course material and question files both read them."""
