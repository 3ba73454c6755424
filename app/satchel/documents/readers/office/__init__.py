"""What Office and OpenDocument files share."""
