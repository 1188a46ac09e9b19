"""The built-in knowledge graph: a generated family tree, with partners and birthplaces."""

import numpy as np

TOWNS = 20


def triples(founders: int = 240, generations: int = 4) -> list[tuple[str, str, str]]:
    """People pair off within a generation, settle in a town, and mostly have children there."""
    rng = np.random.default_rng(0)
    born = rng.integers(TOWNS, size=founders).tolist()
    family, facts = list(range(founders)), []
    generation = list(range(founders))
    for age in range(generations):
        couples = rng.permutation(generation)[: len(generation) // 2 * 2].reshape(-1, 2).tolist()
        generation = []
        for a, b in (pair for pair in couples if family[pair[0]] != family[pair[1]]):
            home = born[a] if rng.random() < 0.7 else int(rng.integers(TOWNS))
            children = range(len(born), len(born) + rng.integers(1, 4) * (age < generations - 1))
            born += [home if rng.random() < 0.9 else int(rng.integers(TOWNS)) for _ in children]
            family += [children.start] * len(children)
            generation += children
            for one, other in ((a, b), (b, a)):
                facts += [(one, "partner", f"person_{other}"), (one, "lives_in", f"town_{home}")]
                facts += [(one, "parent_of", f"person_{child}") for child in children]
                facts += [(child, "child_of", f"person_{one}") for child in children]
            facts += [(x, "sibling", f"person_{y}") for x in children for y in children if x != y]
    facts += [(person, "born_in", f"town_{town}") for person, town in enumerate(born)]
    return [(f"person_{person}", relation, other) for person, relation, other in facts]
