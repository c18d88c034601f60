"""The `meanmap` command. But for `service`, it reaches the service only through the client."""
