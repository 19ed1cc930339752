"""Takes a submitted change through review and the queue. The hub decides, and runners merge and test."""
