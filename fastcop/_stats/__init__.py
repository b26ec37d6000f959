"""Statistics on plain arrays that several packages need: tests, covariances, tails and plots."""
