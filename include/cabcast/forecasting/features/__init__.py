"""A history as the models read it: the calendar, the weather, events and running levels."""
