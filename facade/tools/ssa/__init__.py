"""Functions in static single assignment form: the graph, its analyses, and its simplifier."""
