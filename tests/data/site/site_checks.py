def test_configured_and_sealed(node):
    assert (
        node.output("cat", "/etc/banner").strip() == "# Ansible managed\nstorage r7 Debian nobody True True"
    )
    assert "proxy" not in node.output("env").lower()
    assert "via" not in node.output("ip", "route")
    traces = "grep -rlF 10.10.0.254:3128 /etc /root /var/log; find /etc /usr/local -name 'zz-build*'"
    assert not node.output("sh", "-c", f"{traces}; ls /var/lib/apt/lists; true").strip()
    assert "refused" in node.output("sh", "-c", "nc -zv -w2 10.10.0.254 3128 2>&1; true")
