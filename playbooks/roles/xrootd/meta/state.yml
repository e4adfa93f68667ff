---
churn:
  files: ["/srv/origin/*/*", "/var/spool/xrootd/*"]
  # Each start of xrootd links its new process here.
  permissions: ["/var/spool/xrootd/*/.xrd/*"]
trusted_programs:
  - grep
  - registry
  - token-issuer
  - xrootd
  - /usr/lib/*/libSciTokens.so*
  - /usr/lib/*/libXrdAccSciTokens*.so
  - /usr/local/lib/federation/federation.py
