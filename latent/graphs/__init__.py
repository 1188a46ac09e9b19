"""Plain graphs: random walks, and the matrix that they converge to."""
