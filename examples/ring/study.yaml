# The area of a ring, and points spread evenly over it. README.md has the problem.
name: ring
inputs:
  x: {bounds: [0, 1]}
  y: {bounds: [0, 1]}
integrate:
  integrand: {python: "ring.py:ring"}
  train_calls: 1e6
  tolerance: 1e-4
  events: 10000
