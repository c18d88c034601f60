"""`method="auto"`: tries candidates, then blends and calibrates them, all without labels."""
