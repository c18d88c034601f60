"""Routes and wire schemas. A route parses, calls one function, and shapes the reply."""
