"""What clients send: names, queries and JSON envelopes. Anything unknown is refused."""
