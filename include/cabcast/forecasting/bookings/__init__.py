"""Forecasts with the bookings on hand: those that will be kept, plus those yet to be made."""
