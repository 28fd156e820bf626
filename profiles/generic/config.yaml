# For PBS, LSF, Grid Engine and Slurm: see docs/clusters.md. To change it, copy its folder and give --profile that path.
executor: cluster-generic
jobs: 100
latency-wait: 30
seconds-between-status-checks: 30
max-status-checks-per-second: 2
# krigflow sets KRIGFLOW_PYTHON. Words after `submit` are passed on to the scheduler.
cluster-generic-submit-cmd: '"$KRIGFLOW_PYTHON" -m krigflow.workflow.generic submit'
cluster-generic-status-cmd: '"$KRIGFLOW_PYTHON" -m krigflow.workflow.generic status'
cluster-generic-cancel-cmd: cancel
default-resources: # a study's `resources` override these. There is no runtime, since a guess would kill long runs
  mem_mb: 4000
