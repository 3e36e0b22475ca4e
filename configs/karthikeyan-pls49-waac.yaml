# WAAC with PLS fixed at 49 components. `make data` writes the tables.
protocol: paper
data:
  train: ../data/karthikeyan/internaltraining.csv
  internal_test: ../data/karthikeyan/internaltest.csv
  external: ../data/karthikeyan/externaltest.csv
  target: mp
  id: id
model:
  type: pls
  grid:
    components: 49
search:
  method: waac
seed: 1
