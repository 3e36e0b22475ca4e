"""The Python interface: scikit-learn estimators, runs and stored models, on the one engine."""
