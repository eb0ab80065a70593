"""Results, and what is made of them: the terminal's table, and JSON, JUnit, Markdown and HTML files."""
