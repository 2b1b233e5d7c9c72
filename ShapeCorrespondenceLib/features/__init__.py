"""Shape and appearance features, their selection, and point scoring."""
