"""Imports asset registers, maintenance histories, readings, limits and cases from CSV files and workbooks."""
