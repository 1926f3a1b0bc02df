"""A history as the models read it: the calendar, the weather, closures and running levels."""
