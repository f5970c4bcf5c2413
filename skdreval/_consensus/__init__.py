"""The consensus of many clusterings."""
