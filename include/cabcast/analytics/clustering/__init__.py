"""Maximum-weight k-means as MapReduce jobs, and its uses: zones, tables, hotspots and stops."""
