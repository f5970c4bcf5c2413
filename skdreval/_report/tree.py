"""The tree of a consensus, as the page draws it."""

from skdreval._clusterer import ConsensusUMAPClusterer
from skdreval._consensus.level_graph import level_graph, room_beside
from skdreval._report.colorings import Coloring
from skdreval._report.content import Link, Tree, TreeEdge, TreeNode
from skdreval._validation.messages import count

_MOST_CLUSTERS = 1000  # In a level that is drawn.
# In pixels.
_LAPTOP_WIDTH = 1100
_ROOMY_LEAF = 30
_TIGHT_LEAF = 6
_LEAST_RADIUS = 2.2
_MOST_RADIUS = 17
_DIGIT_WIDTH = 7


def tree_of(model: ConsensusUMAPClusterer, levels: list[Coloring], chosen: int) -> Tree | None:
    """Give the tree, in the colours that each level has on the map; None if there is only one level to draw."""
    drawn = [level for level in levels if level.n_named <= _MOST_CLUSTERS]
    if len(drawn) < 2:
        return None
    table = level_graph(model)
    table = table[table["level"] < len(drawn)]
    n_leaves = drawn[-1].n_named
    least_width = max(min(_ROOMY_LEAF * n_leaves, _LAPTOP_WIDTH), _TIGHT_LEAF * n_leaves)
    scale = min(least_width / 2, _MOST_RADIUS / table["width"].max())
    rooms = least_width * room_beside(table)

    nodes = []
    for row, room in zip(table.itertuples(), rooms, strict=True):
        name = str(row.cluster)
        nodes.append(
            TreeNode(
                across=row.position,
                level=row.level,
                radius=max(scale * row.width, _LEAST_RADIUS),
                name=name if room > _DIGIT_WIDTH * len(name) + 2 else "",
                description=f"Cluster {name}: {count(row.size, 'row')}, {row.verdict}",
                color=levels[row.level].colors[row.cluster],
                verdict=row.verdict,
                link=Link(coloring=row.level, code=row.cluster),
            )
        )
    edges = [
        TreeEdge(nodes[parent], node, max(node.radius / 3, 1))
        for node, parent in zip(nodes, table["parent"], strict=True)
        if parent >= 0
    ]
    introduction = (
        "Each level splits some clusters of the one above, and a disc's area follows the cluster's size. Click a "
        "disc to find it on the map."
    )
    if len(drawn) < len(levels):
        introduction += f" Levels of over {_MOST_CLUSTERS:,} clusters are left out."
    names = [count(level.n_named, "cluster") for level in drawn]
    return Tree(names, chosen, nodes, edges, least_width, introduction)
