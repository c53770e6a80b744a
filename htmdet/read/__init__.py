"""Files and pipes, as people save them: bytes → lines → a table of cells → rows of numbers and times."""
