"""Many runs: plans, statistics, reports and the papers' experiments."""
