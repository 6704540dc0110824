"""Readers for each recording format, and the writer of the plain one."""
