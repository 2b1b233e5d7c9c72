"""Correspondence and learned landmarks on triangle meshes."""
