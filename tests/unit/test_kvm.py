"""The quick test of KVM. An emulator runs its guest here, because KVM may not work."""

from types import SimpleNamespace

import pytest

from infrabench.backends.libvirt import kvm
from infrabench.lab import host


@pytest.fixture
def emulating_lab(tmp_path):
    def run(argv, seconds):
        words = [str(word).replace("accel=kvm", "accel=tcg") for word in argv]
        return host.run(["max" if word == "host" else word for word in words], seconds=seconds)

    return SimpleNamespace(private=tmp_path, run=run)


def test_the_guest_ends_by_itself(emulating_lab, monkeypatch):
    monkeypatch.setattr(kvm, "_LOOP_S", 60)
    assert kvm._runs_natively(emulating_lab)


def test_a_guest_that_does_not_end_in_time_fails(emulating_lab, monkeypatch):
    monkeypatch.setattr(kvm, "_LOOP_S", 0.5)
    monkeypatch.setattr(kvm, "_COUNTING_FIRMWARE", b"\xf4" * (1 << 16))  # hlt
    assert not kvm._runs_natively(emulating_lab)
