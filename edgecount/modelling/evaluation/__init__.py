"""A model's scores against labels, as the papers define them."""
