# Three jets in electron-positron annihilation, from the analytic matrix element. README.md has the problem.
name: jets
inputs:
  x1: {bounds: [0, 1]} # the quark's energy, over a beam's
  x2: {bounds: [0, 1]} # the antiquark's
  cos_theta: {bounds: [-1, 1]}
  phi: {bounds: [0, 6.283185307179586]}
  chi: {bounds: [0, 6.283185307179586]}
integrate:
  integrand: {python: "jets.py:cross_section"}
  train_calls: 1e6
  calls: 1e6
  events: 10000
  beams: {ids: [11, -11], energies: [45.6, 45.6]}
