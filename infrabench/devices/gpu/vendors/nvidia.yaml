# How this vendor's driver logs each cause. A cause that is not listed leaves no line.
line: "NVRM: Xid (PCI:0000:{bus}:00): {code}, pid='<unknown>', name=<unknown>, {text}"
causes:
  off-bus:
    79: GPU has fallen off the bus.
  double-bit-ecc:
    48: An uncorrectable double bit error (DBE) has been detected on GPU in the framebuffer at partition 6, subpartition 0.
    63: "Row Remapper: New row (0x00000003c1e8a640) marked for remapping, reset gpu to activate."
  remap-failure:
    48: An uncorrectable double bit error (DBE) has been detected on GPU in the framebuffer at partition 2, subpartition 1.
    64: "Row Remapper Error: (0x000000012d5b7fc0) - All reserved rows for bank are remapped."
  contained-ecc:
    94: "Contained: SM (0x1). RST: No, D-RST: No"
  uncontained-ecc:
    95: "Uncontained: FBHUB. RST: Yes, D-RST: No"
  nvlink-down:
    74: "NVLink: fatal error detected on link 4 (0x0, 0x0, 0x10000, 0x0, 0x0, 0x0, 0x0)"
  gsp-timeout:
    119: Timeout after 6s of waiting for RPC response from GSP! Expected function 76 (GSP_RM_CONTROL).
