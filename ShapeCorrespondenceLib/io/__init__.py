"""Files to and from geometry. The only package that knows LPS."""
