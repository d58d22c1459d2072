"""Lantern's Python tools. scripts/tool.sh starts them."""
