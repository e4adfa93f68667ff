# What every node has.
class base (Integer $idle_timeout, String $scratch_mode) {
  file { '/etc/profile.d/idle-timeout.sh':
    content => "TMOUT=${idle_timeout}\n",
    mode    => '0644',
  }

  file { '/scratch':
    ensure => directory,
    owner  => 'root',
    group  => 'root',
    mode   => $scratch_mode,
  }
}
