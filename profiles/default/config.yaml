# Snakemake applies this profile to every launch.
nolock: true # krigflow holds its own lock, which a killed launch does not leave behind
rerun-incomplete: true
scheduler: greedy # the default starts a linear solver for each choice among jobs
