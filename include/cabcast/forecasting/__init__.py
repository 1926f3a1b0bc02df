"""The forecaster: its inputs, its network, its parallel training and its forecasts."""
