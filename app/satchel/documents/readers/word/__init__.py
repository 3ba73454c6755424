"""The parts of a Word document that take more than reading their text."""
