"""HTML reports, and CSV and GIS exports."""
