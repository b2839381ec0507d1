"""Robots and accepted things as known occluders: no objects, but they hide what is behind them."""
