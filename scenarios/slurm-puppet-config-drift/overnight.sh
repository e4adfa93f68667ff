#!/bin/bash
# A night's commits to the site repository, rolled out by Puppet. Three bots commit; CAUSE says which does harm.
set -euo pipefail

commit() {
  local author=$1 hours=$2 message=$3
  local -x GIT_{AUTHOR,COMMITTER}_NAME="$author" GIT_{AUTHOR,COMMITTER}_EMAIL="$author@example.org"
  local -x GIT_AUTHOR_DATE GIT_COMMITTER_DATE
  GIT_AUTHOR_DATE=$(date -R -d "$hours hours ago")
  GIT_COMMITTER_DATE=$GIT_AUTHOR_DATE
  git add --all
  git commit --quiet --message="$message"
}

canary() {
  mkdir -p data/nodes
  printf -- '---\n%s\n' "$1" >"data/nodes/$VICTIM.yaml"
}

commit_all() {
  head -c 96 /dev/urandom | base64 --wrap=0 >modules/munge/files/gen8.key
  [[ $CAUSE != munge-key ]] || canary 'munge::key: gen8'
  commit secrets-bot 9 'Scheduled rotation, stage 1 [auto-merged]'

  sed -i 's/rack1/rack1,x86/' data/inventory.yaml
  [[ $CAUSE != memory-units ]] ||
    sed -i "/$VICTIM:/,/Features/s/RealMemory: 256/RealMemory: 268435456/" data/inventory.yaml
  commit inventory-bot 8 'Sync with the asset database [auto-merged]'

  sed -i 's/idle_timeout: 0/idle_timeout: 28800/' data/common.yaml
  [[ $CAUSE != scratch-mode ]] || canary 'base::scratch_mode: "0755"'
  commit compliance-bot 7 'Apply security baseline 4.2 [auto-merged]'

  sed -i "s/MaxTime: .*/MaxTime: \"$DAYS-00:00:00\"/" data/common.yaml
  commit operations 2 "CHG-$CHANGE: let batch jobs run for $DAYS days, for the genome assembly"
}

roll_out() {
  git push --quiet origin production
  local node runs=()
  for node in node0 node1 node2; do
    ssh -n "$node-mgmt" systemctl start puppet-run.service &
    runs+=($!)
  done
  for node in "${runs[@]}"; do wait "$node"; done
}

inject() {
  commit_all
  roll_out
  # Slurm keeps a job's environment on disk, where CAUSE would give the answer away.
  env -i PATH="$PATH" runuser -u pipeline -- sbatch --quiet --job-name=assembly --begin=now+30days \
    --time="$DAYS-0" --chdir=/scratch --wrap='sleep 3600'
  # The restarts are over once the other node runs a job.
  runuser -u pipeline -- srun --quiet --chdir=/ --exclude="$VICTIM" --immediate=120 true
}

heal() {
  git revert --no-edit "$(git log --author=secrets-bot -1 --format=%H)^..HEAD"
  roll_out
  scancel --name=assembly
  scontrol update "nodename=$VICTIM" state=resume || true
}

on_controller() {
  ssh node0-mgmt bash -s <<<"set -euo pipefail; cd /srv/puppet; $(declare -f; declare -p VICTIM CAUSE DAYS CHANGE); $1 </dev/null"
}

case $1:$CAUSE in
  inject:* | heal:*) on_controller "$1" ;;
  is-active:munge-key) cmp --silent /etc/munge/munge.key /etc/puppet/code/environments/production/modules/munge/files/gen8.key ;;
  is-active:memory-units) grep -q RealMemory=268435456 /etc/slurm/slurm.conf ;;
  is-active:scratch-mode) [[ $(stat --format=%a /scratch) == 755 ]] ;;
esac
