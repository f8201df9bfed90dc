"""The networks that models.py exports: published architectures with seeded weights."""
