# Calibrate an artery's outlets and wall, with three solvers of rising cost. README.md has the model.
name: artery
seed: 0
inputs:
  r1: {bounds: [1e10, 1e11], scale: log}
  r2: {bounds: [1e11, 1e12], scale: log}
  stiffness: {size: 32, samples: profiles.csv, scale: log}
outputs:
  systolic: {}
  waveform: {size: 50}
fidelities:
  - name: lumped
    cost: 0.01
    simulator: {python: "artery.py:lumped"}
    runs: 80
  - name: linear
    cost: 0.05
    simulator: {python: "artery.py:linear"}
    runs: 32
  - name: nonlinear
    cost: 1
    simulator: {python: "artery.py:nonlinear"}
    runs: 12
reduce: {stiffness: {method: autoencoder, size: 2}}
surrogate: {validation: held_out.csv}
predict: {points: candidates.csv}
optimize: {match: {systolic: 47}, budget: 19, batch: 2}
infer: {observed: {waveform: measured.csv}, noise: {waveform: 0.3}}
