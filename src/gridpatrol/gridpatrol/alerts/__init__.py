"""An alert's life, what counts as the same defect, and delivery."""
