"""Where fleets drop their files, on a disk or on HDFS. A folder in it names a service."""
