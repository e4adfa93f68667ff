def test_memory_is_capped(node):
    cap = int(node.output("redis-cli", "config", "get", "maxmemory").split()[1])
    assert 0 < cap <= 128 * 2**20, f"maxmemory is {cap or 'unlimited'}"
