"""From pickups to cabs: shifts and areas, the roster, moves of idle cabs, and their replay."""
