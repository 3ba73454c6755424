"""Laying a prompt out and fitting it to a window. Pure, so a device and the server agree."""
