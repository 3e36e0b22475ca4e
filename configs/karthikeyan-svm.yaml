# WAAC/SVM on melting points, as in O'Boyle et al. (2008). `make data` writes the tables.
protocol: paper
data:
  train: ../data/karthikeyan/internaltraining.csv
  internal_test: ../data/karthikeyan/internaltest.csv
  external: ../data/karthikeyan/externaltest.csv
  target: mp
  id: id
model:
  type: svm
  grid:
    C: {from: 1, to: 31, step: 2}
    epsilon: {from: 0.01, to: 1.61, step: 0.1}
search:
  method: waac
  ants: 50
  iterations: 1500
  winnow_interval: 150
  repeats: 10
objective:
  metric: rmse
  validation: holdout
seed: 1
