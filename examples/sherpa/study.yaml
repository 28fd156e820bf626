# Three jets from Sherpa, with the colours learned. Build the bridge first: see README.md.
name: sherpa_jets
inputs:
  last_colour: {choices: [red, green, blue]}
  first_end: {choices: [gluon, antiquark]}
  first_colour: {choices: [red, green, blue]}
  u: {size: 6, bounds: [0, 1]} # five for the kinematics, and the channel
integrate:
  integrand: {command: ./bridge jets.dat --learn-colour, depends: [jets.dat]}
  train_calls: 1e6
  calls: 1e6
  events: 10000
  beams: {ids: [11, -11], energies: [45.6, 45.6]}
