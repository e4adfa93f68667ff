node default {
  include base
  include munge
  include slurm

  Class['base', 'munge'] -> Class['slurm']
}
