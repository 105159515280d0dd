"""Online prediction of one column from the others, apart from the network."""
