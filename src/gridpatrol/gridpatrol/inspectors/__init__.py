"""One folder for each kind of defect, behind the interface in base.py."""
