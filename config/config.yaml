# The default study: examples/artery/study.yaml. README.md beside this file has every key.
name: artery
seed: 0
inputs:
  r1: {bounds: [1e10, 1e11], scale: log}
  r2: {bounds: [1e11, 1e12], scale: log}
  stiffness: {size: 32, samples: ../examples/artery/profiles.csv, scale: log}
outputs:
  systolic: {}
  waveform: {size: 50}
fidelities:
  - name: lumped
    cost: 0.01
    simulator: {python: "../examples/artery/artery.py:lumped"}
    runs: 80
  - name: linear
    cost: 0.05
    simulator: {python: "../examples/artery/artery.py:linear"}
    runs: 32
  - name: nonlinear
    cost: 1
    simulator: {python: "../examples/artery/artery.py:nonlinear"}
    runs: 12
reduce: {stiffness: {method: autoencoder, size: 2}}
surrogate: {validation: ../examples/artery/held_out.csv}
predict: {points: ../examples/artery/candidates.csv}
optimize: {match: {systolic: 47}, budget: 19, batch: 2}
infer: {observed: {waveform: ../examples/artery/measured.csv}, noise: {waveform: 0.3}}
