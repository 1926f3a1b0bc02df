"""Alert bands that learn as rows arrive (after Wen)."""
