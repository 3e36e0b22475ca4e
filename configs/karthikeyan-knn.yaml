# The paper's baseline: the best of 13 kNN models by leave-one-out. `make data` writes the tables.
protocol: paper
data:
  train: ../data/karthikeyan/internaltraining.csv
  internal_test: ../data/karthikeyan/internaltest.csv
  external: ../data/karthikeyan/externaltest.csv
  target: mp
  id: id
model:
  type: knn
search:
  method: none
objective:
  validation: loo
seed: 1
