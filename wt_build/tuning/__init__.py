"""One `warmtuner tune`: joins the project, the measurements and the search."""
