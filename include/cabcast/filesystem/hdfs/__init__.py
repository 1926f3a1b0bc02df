"""HDFS, reached through WebHDFS so that no JVM starts."""
