# Three jets from Sherpa, with the colours drawn by the bridge. Build it first: see README.md.
name: sherpa_random_colour
inputs:
  u: {size: 6, bounds: [0, 1]}
integrate:
  integrand: {command: ./bridge jets.dat, depends: [jets.dat]}
  train_calls: 1e6
  calls: 1e6
  events: 10000
  beams: {ids: [11, -11], energies: [45.6, 45.6]}
