"""Studies of landmarks alone, whose points correspond already: sides, checks, gaps and sliding."""
