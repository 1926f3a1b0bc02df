"""What each kind of file that users bring means."""
