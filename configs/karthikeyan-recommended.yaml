# Melting points with the recommended settings. `make data` writes the tables.
data:
  train: ../data/karthikeyan/internaltraining.csv
  internal_test: ../data/karthikeyan/internaltest.csv
  external: ../data/karthikeyan/externaltest.csv
  target: mp
  id: id
objective:
  validation: cv  # both internal tables are training rows
