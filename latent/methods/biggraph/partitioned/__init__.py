"""BigGraph for a graph that is larger than memory: import, training, ranking and export stream."""
