---
churn:
  files: ["/srv/origin/*/*", "/var/spool/xrootd/*"]
trusted_programs:
  - grep
  - registry
  - token-issuer
  - xrootd
  - /usr/lib/*/libSciTokens.so*
  - /usr/lib/*/libXrdAccSciTokens*.so
  - /usr/local/lib/federation/federation.py
