"""The measures of surprise, and the judge that joins them into a score."""
