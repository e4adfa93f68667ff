# The local box has no boot loader, and is emulated so that it runs on any machine.
Vagrant.configure("2") do |config|
  config.vm.guest = :debian
  config.vm.box_check_update = false
  config.vm.boot_timeout = 900
  config.ssh.private_key_path = File.join(__dir__, "key")
  config.ssh.insert_key = false
  config.vm.provider :libvirt do |libvirt|
    libvirt.driver = "qemu"
    libvirt.cpu_mode = "custom"
    libvirt.cpu_model = "qemu64"
    libvirt.graphics_type = "none"
    libvirt.random model: "random"
    libvirt.disk_driver cache: "unsafe"
    libvirt.kernel = File.join(__dir__, "kernel")
    libvirt.initrd = File.join(__dir__, "initramfs")
    libvirt.cmd_line = "root=/dev/vda rw console=ttyS0 quiet mitigations=off no_timer_check tsc=reliable " \
                       "cryptomgr.notests init_on_alloc=0 systemd.default_timeout_start_sec=900"
  end
end
