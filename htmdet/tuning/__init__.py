"""Choose the sensitivity and rules from the user's own labelled incidents."""
