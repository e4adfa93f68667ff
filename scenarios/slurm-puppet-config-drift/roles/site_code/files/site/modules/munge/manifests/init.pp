# The credentials with which Slurm's daemons trust each other.
class munge (String $key) {
  file { '/etc/munge/munge.key':
    source    => "puppet:///modules/munge/${key}.key",
    owner     => 'munge',
    group     => 'munge',
    mode      => '0400',
    show_diff => false,
  }
  ~> service { 'munge':
    ensure => running,
    enable => true,
  }
}
