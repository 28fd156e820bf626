#!/bin/sh
# Solve bracket.inp, and reduce the tables that CalculiX prints to a line for each output.
set -e
ccx bracket
awk '
    /displacements|stresses|total volume/ { table = $1; next }
    NF == 0 { next }
    table == "displacements" { sag -= $3; nodes++ }
    table == "total" { mass = 7.85e-6 * $1 }
    table == "stresses" {
        mises = sqrt((($3 - $4)^2 + ($4 - $5)^2 + ($5 - $3)^2) / 2 + 3 * ($6^2 + $7^2 + $8^2))
        if (mises > stress) stress = mises
    }
    END {
        if (!nodes || !mass) exit 1
        printf "mass = %.7g\ndeflection = %.7g\nstress = %.7g\n", mass, sag / nodes, stress
    }
' bracket.dat >results.txt
