"""Structure learning: counting, the score cache, graph moves and what is known of graphs."""
