"""The tutor: course material, retrieval, teaching and progress."""
