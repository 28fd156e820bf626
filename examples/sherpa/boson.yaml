# W+ and one jet from Sherpa. README.md has the arguments and the size for other bosons and more jets.
name: sherpa_boson
inputs:
  last_colour: {choices: [red, green, blue]}
  first_end: {choices: [first, second]}
  first_colour: {choices: [red, green, blue]}
  u: {size: 8, bounds: [0, 1]}
integrate:
  integrand:
    command: ./bridge boson.dat NJETS:=1 --beam-channel=Simple_Pole_1_Uniform --learn-colour
    depends: [boson.dat]
  train_calls: 1e6
  calls: 1e6
  events: 10000
  beams: {ids: [2212, 2212], energies: [7000, 7000]}
