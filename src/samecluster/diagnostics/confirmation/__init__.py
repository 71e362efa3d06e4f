"""Find another site's model among those that these rows could have given."""
