"""The public objects, and the wiring of one account's services behind them."""
