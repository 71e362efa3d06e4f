"""Protocol 1, which is released: nothing here may change a bit of any model."""
