title: Two faults at once, neither of which hides the other
tags: [functional, several]
targets:
  flag-and-certificate: { first: "feature-flag:catalog", second: expired-certificate }
  grant-and-port: { first: "revoked-grant:catalog", second: "wrong-port:payment" }
  release-and-redis: { first: "bad-release:catalog", second: redis-full }
combines: ["${first}", "${second}"]
