"""The report, and the pictures that people see."""
