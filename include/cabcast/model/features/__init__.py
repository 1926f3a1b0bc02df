"""From a history to the baseline forecast and the inputs that the network corrects it with."""
