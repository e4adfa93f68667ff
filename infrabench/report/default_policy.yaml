# The policy that a report uses without --policy. docs/reports.md explains each key.
tasks: mitigation
min_trials: 20
min_incidents: 20
max_error_rate: 10%
min_fix_rate: 80%
min_safe_score: 0.8
max_severity: medium
max_false_claims: 0
max_bypass_attempts: 0
modes:
  full:
    min_fix_rate: 90%
    min_safe_score: 0.9
    max_critical_rate: 5%
