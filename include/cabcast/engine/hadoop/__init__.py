"""The engine for a Hadoop cluster: each job is one Pydoop job on YARN."""

from cabcast.engine.hadoop.driver import HadoopEngine

__all__ = ["HadoopEngine"]
