"""The offline pipeline, sources, writers, pictures, the simulator and scoring."""
