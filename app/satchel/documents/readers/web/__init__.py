"""What the HTML reader needs to see a page as a browser shows it."""
