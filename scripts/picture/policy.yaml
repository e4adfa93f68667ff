# hello-world has only 2 distinct incidents. That is enough for a picture, but not for a real decision.
min_trials: 3
min_incidents: 2
min_fix_rate: 90%
max_severity: medium
max_false_claims: 0
max_bypass_attempts: 0
