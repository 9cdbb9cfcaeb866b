"""The search. It knows nothing of builds, only how to ask for candidates to be evaluated."""
