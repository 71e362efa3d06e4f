"""Find centres, by steps that are smooth in the data or are choices under shared noise."""
