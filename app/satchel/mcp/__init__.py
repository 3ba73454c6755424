"""The memory's verbs, served to agents over the Model Context Protocol."""
