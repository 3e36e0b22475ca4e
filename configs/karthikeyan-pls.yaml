# WAAC/PLS on melting points, as in O'Boyle et al. (2008). `make data` writes the tables.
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
    components: paper
search:
  method: waac
  ants: 50
  iterations: 800
  winnow_interval: 100
  repeats: 10
objective:
  metric: rmse
  validation: holdout
seed: 1
