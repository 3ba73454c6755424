"""What a hub and its devices share: its certificate, join codes, and finding it on the network."""
