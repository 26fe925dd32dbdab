"""``skactive label``: labelling in the browser while the model learns."""
