executor: slurm
jobs: 100
latency-wait: 30
default-resources: # a study's `resources` override these
  mem_mb: 4000
  runtime: 60
