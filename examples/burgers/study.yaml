# A random field from three meshes. README.md has the problem.
name: burgers
inputs:
  amplitude: {distribution: {name: norm, loc: 2, scale: 0.6}, bounds: [0.5, 3.5]}
  ripple: {distribution: {name: norm, loc: 0, scale: 1}, bounds: [-2.5, 2.5]}
outputs:
  u: {size: 61, coordinates: x60.txt}
fidelities:
  - name: coarse
    cost: 0.06
    simulator: {python: "burgers.py:simulate", constants: {modes: 15}}
    coordinates: {u: x15.txt}
    runs: 64
  - name: medium
    cost: 0.1
    simulator: {python: "burgers.py:simulate", constants: {modes: 20}}
    coordinates: {u: x20.txt}
    runs: 29
  - name: fine
    cost: 1
    simulator: {python: "burgers.py:simulate", constants: {modes: 60}}
    runs: 11
predict: {points: points.csv}
