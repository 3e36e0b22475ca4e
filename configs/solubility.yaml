# Aqueous solubility (Huuskonen 2000) from RDKit descriptors, with the recommended settings.
data:
  train: ../data/solubility/train.csv
  external: ../data/solubility/test.csv
  target: logS
  id: id
