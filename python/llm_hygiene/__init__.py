"""Sanitize model output, rescue tool calls written as text, and inject without breaking the cache."""
