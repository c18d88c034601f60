"""Files with which to follow the manual. Each module's `files` returns their contents by name."""
