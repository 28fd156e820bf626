cores: all
resources:
  gpu: 1 # the GPUs that this machine has
