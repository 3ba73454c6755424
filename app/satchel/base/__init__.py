"""What every other package stands on: errors, limits, settings, places and workers."""
