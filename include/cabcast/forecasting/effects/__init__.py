"""What the user knows: events and covariates, taken out of the past and put into forecasts."""
