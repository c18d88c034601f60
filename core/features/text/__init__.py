"""Texts and mail as sparse rows of tokens.

A stored model names its tokens, so how they are cut is part of the model format.
"""
