"""The next minutes of a series: nowcasts, and alert bands that learn as rows arrive."""
