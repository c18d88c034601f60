"""Images and texts through pretrained embeddings. It needs `make embeddings`."""
