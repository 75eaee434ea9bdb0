"""The fitted models of a floor, a site and several sites."""
