"""What the commands that analyse any table share: which columns are what, and adding more."""
