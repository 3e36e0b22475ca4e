# The binary ant colony with a forest, scored on all rows as published. `make data` writes the table.
# For accuracy on rows that a repeat never saw, add --set search.withhold=true.
protocol: paper
data:
  train: ../data/benchmarks/wine.csv
  external: none
  target: class
  task: classification
model:
  type: rf
search:
  method: baco
  ants: 20
  iterations: 40
  repeats: 5
objective:
  metric: accuracy
  folds: 5
  size_penalty: 0.0015
seed: 1
