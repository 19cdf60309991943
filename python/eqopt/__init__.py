"""DAG extraction from e-graphs, with a lower bound on every answer."""

from eqopt._comparison import Comparison, Extractor, Program, Row, compare
from eqopt._egglog import Snapshot, extract_expr
from eqopt._extraction import Extraction, Milestone, check, extract
from eqopt._graph import Costs, Graph, Node

__all__ = [
    "Comparison",
    "Costs",
    "Extraction",
    "Extractor",
    "Graph",
    "Milestone",
    "Node",
    "Program",
    "Row",
    "Snapshot",
    "check",
    "compare",
    "extract",
    "extract_expr",
]
