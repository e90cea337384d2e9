"""Readers of users' files, and safe writers."""
