"""Pretrained models, which turn images and texts into vectors before the encoder sees them."""
