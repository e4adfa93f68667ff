# The controller, or a compute node.
class slurm (String $controller, Hash $nodes, Hash $partitions) {
  $daemon = $facts['networking']['hostname'] ? {
    $controller => 'slurmctld',
    default     => 'slurmd',
  }

  file { '/etc/slurm/prolog':
    source => 'puppet:///modules/slurm/prolog',
    mode   => '0755',
  }
  -> file { '/etc/slurm/slurm.conf':
    content => epp('slurm/slurm.conf.epp'),
    mode    => '0644',
  }
  ~> service { $daemon:
    ensure    => running,
    enable    => true,
    subscribe => Service['munge'],
  }
}
