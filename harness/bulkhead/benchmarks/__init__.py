"""The groups of `bulkhead bench`: what each boots, the evidence that it needs, and its table."""
