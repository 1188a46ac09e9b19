"""Knowledge graphs: the BigGraph model of (source, relation, destination) edges."""
