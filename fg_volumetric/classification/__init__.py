"""From silhouettes to the hull: Bayesian rules, projection tests and SfIS."""
