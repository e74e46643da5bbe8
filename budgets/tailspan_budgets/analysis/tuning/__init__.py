"""The cache's tuner: from checks to the policy with the most hits within a budget for wrong answers."""
