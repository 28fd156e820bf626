# docs/clusters.md explains this profile. To change it, copy its folder and give --profile that path.
__use_yte__: true
__definitions__:
  - from subprocess import getstatusoutput

executor: slurm
jobs: 100
latency-wait: 30
slurm-pass-command-as-script: true # so that no shell reads a path twice
slurm-init-seconds-before-status-checks: 10
# sacct would wait for ever on a cluster that keeps no accounts
slurm-status-command: "?'squeue' if 'is disabled' in getstatusoutput('sacct -n -X')[1] else 'sacct'"
default-resources: # a study's `resources` override these. There is no runtime, since a guess would kill long runs
  mem_mb: 4000
