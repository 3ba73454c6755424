"""Which account a home is signed in to, which store is that account's, and its token."""
