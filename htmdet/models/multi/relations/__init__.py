"""How channels follow from each other: fitting that, seeing it break, and laying the blame."""
