"""The engine for a Hadoop cluster: each job is one Pydoop job on YARN."""

from cabcast.jobs.hadoop.engine import HadoopEngine

__all__ = ["HadoopEngine"]
