# The paper's baseline: a 500-tree forest on all descriptors. `make data` writes the tables.
protocol: paper
data:
  train: ../data/karthikeyan/internaltraining.csv
  internal_test: ../data/karthikeyan/internaltest.csv
  external: ../data/karthikeyan/externaltest.csv
  target: mp
  id: id
model:
  type: rf
search:
  method: none
seed: 1
