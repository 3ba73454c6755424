"""The server: accounts, the model proxy and the sync routes. It holds no state but its database."""
