"""What is known of the labels, and what follows from that before any model is fitted."""
