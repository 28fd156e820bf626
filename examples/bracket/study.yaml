# A steel bracket, solved by CalculiX on two meshes. README.md has the problem.
name: bracket
inputs: # heights, in mm
  root: {bounds: [15, 40]}
  middle: {bounds: [10, 40]}
  tip: {bounds: [5, 30]}
outputs:
  mass: {} # kg
  deflection: {} # mm
  stress: {} # MPa
fidelities:
  - name: coarse
    cost: 0.05
    simulator:
      command: sh solve.sh
      templates: bracket.inp.j2
      constants: {along: 8, up: 2, across: 1}
      results: results.txt
      keep: [bracket.inp, bracket.dat]
      timeout: 60
  - name: fine
    cost: 1
    simulator:
      command: sh solve.sh
      templates: bracket.inp.j2
      constants: {along: 48, up: 12, across: 2}
      results: results.txt
      keep: [bracket.inp, bracket.dat]
      timeout: 600
optimize:
  minimize: mass
  constraints:
    stress: {max: 200}
    deflection: {max: 2}
    taper: {sum: {root: 1, middle: -1}, min: 0}
  budget: 10
