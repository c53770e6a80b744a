"""Results for people and programs: scores as CSV, incidents, and the HTML report."""
