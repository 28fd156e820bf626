# Two narrow peaks in four dimensions. README.md has the problem.
name: camel
inputs:
  x: {size: 4, bounds: [0, 1]}
integrate:
  integrand: {python: "camel.py:camel"}
  train_calls: 2e5
  calls: 1e6
  events: 10000
  shards: 2
