"""Pictures of what a detector found: the HTML report, the notebook's figure and the terminal's sketch."""
