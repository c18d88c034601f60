"""How close `auto` comes to true labels, beside the mean map and other libraries."""
