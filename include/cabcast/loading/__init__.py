"""From counted sources to stored demand: strays, overlaps, editions and coverage."""
