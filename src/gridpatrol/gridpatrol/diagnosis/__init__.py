"""From detections and temperatures to graded findings."""
